package cluster

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/link"
)

// Port is where masters listen for each other and for relays, on UDP and TCP.
const Port = 4508

// maxAddresses is how many addresses one master may advertise.
const maxAddresses = 8

// listen binds the port, and works out the addresses to advertise.
func (c *Cluster) listen(config Config) error {
	host, port, err := splitAddress(config.Listen, Port)
	if _, notIP := netip.ParseAddr(host); err != nil || (host != "" && notIP != nil) {
		return fmt.Errorf("cannot listen on %q: give an IP address, and a port if it is not %d", config.Listen, Port)
	}
	if c.listener, err = link.Listen(joinAddress(host, port), nil, config.Link); err != nil {
		return err
	}
	bound := netip.MustParseAddrPort(c.listener.Addr().String())
	hosts := config.Advertise
	if len(hosts) == 0 && bound.Addr().IsUnspecified() {
		hosts = link.MachineAddresses(maxAddresses)
	} else if len(hosts) == 0 {
		hosts = []string{bound.Addr().String()}
	}
	c.addresses, err = parseAddresses(hosts, bound.Port())
	return err
}

// parseAddresses checks addresses at which a master is to be dialled, and gives each its port.
func parseAddresses(texts []string, defaultPort uint16) ([]string, error) {
	if len(texts) == 0 || len(texts) > maxAddresses {
		return nil, fmt.Errorf("a master needs 1 to %d addresses, not %d", maxAddresses, len(texts))
	}
	var addresses []string
	for _, text := range texts {
		host, port, err := splitAddress(text, defaultPort)
		ip, notIP := netip.ParseAddr(host)
		if err != nil || port == 0 || ip.IsUnspecified() || (notIP != nil && !isHostName(host)) {
			return nil, fmt.Errorf("cannot advertise %.300q: give HOST or HOST:PORT, as other machines reach this one", text)
		}
		addresses = append(addresses, joinAddress(host, port))
	}
	return addresses, nil
}

func splitAddress(text string, defaultPort uint16) (host string, port uint16, err error) {
	host, digits, err := net.SplitHostPort(text)
	if err != nil {
		return strings.Trim(text, "[]"), defaultPort, nil
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	return host, uint16(number), err
}

func joinAddress(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

func isHostName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	return name != "" && len(name) <= 253 && strings.Trim(name, allowed) == ""
}
