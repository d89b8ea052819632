package driver

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

const maxJumps = 4

// Login says how to reach one SSH server: a device or a jump host.
type Login struct {
	Host string
	// Port is 0 for the driver's default.
	Port               int
	Username, Password string
	// PrivateKey is a key in PEM, and KeyFile the path of one on the relay.
	PrivateKey, KeyFile, Passphrase string
	// HostKey is the key that the server must show: "ssh-ed25519 AAAA…" or
	// "SHA256:…". If it is empty, Options.CheckKey decides.
	HostKey string
}

// Address is the host and port, with a default for the port.
func (l Login) Address(port int) string {
	if l.Port != 0 {
		port = l.Port
	}
	return net.JoinHostPort(l.Host, strconv.Itoa(port))
}

// String names the login without its secrets, so that printing it is safe.
func (l Login) String() string { return l.Username + "@" + l.Host }

// HostKey is the key that an SSH server showed.
type HostKey struct {
	// Address is the server's host and port. Jump says that it is a jump host and not the device.
	Address string
	Jump    bool
	// Fingerprint is as ssh-keygen -l prints it: "SHA256:…".
	Fingerprint string
}

// SNMP has the settings of SNMP. Version 3 also uses the login's username, and its password to authenticate.
type SNMP struct {
	Version, Community                                string
	AuthProtocol, PrivProtocol, PrivPassword, Context string
}

// Options says how to reach a device.
type Options struct {
	Login
	Driver string
	// Secret is the enable secret.
	Secret string
	// Jump lists the jump hosts, nearest first.
	Jump []Login
	// Timeout bounds the login and each exchange after it.
	Timeout time.Duration
	// Keepalive is the time between probes of an idle connection.
	Keepalive time.Duration
	// AlwaysAlive asks the caller to keep the session open between jobs.
	AlwaysAlive bool
	// LegacyCrypto also allows the SHA-1 key exchanges and CBC ciphers of old devices.
	LegacyCrypto bool
	// FileSystem is where a device keeps the files of a replace, such as "flash:".
	FileSystem string
	SNMP       SNMP

	// CheckKey judges each server that has no HostKey, before any secret is
	// sent. Its error ends Open, wrapped. Without it such a server is refused.
	CheckKey func(HostKey) error
}

// Parse reads the map under `proxy:` in a device's pillar, which has the names
// of Salt's NAPALM proxy. It refuses a setting that it does not know.
func Parse(proxy *value.Map) (Options, error) {
	if proxy.Len() == 0 {
		return Options{}, errors.New("its pillar has no `proxy:` map; give it one with driver, host, username and passwd")
	}
	o := Options{Timeout: 60 * time.Second, Keepalive: 30 * time.Second, AlwaysAlive: true}
	if err := o.settings().read("proxy", proxy); err != nil {
		return Options{}, err
	}
	if o.Driver == "" {
		return Options{}, errors.New("pillar proxy:driver is not set; name the kind of device, such as ios or junos")
	}
	return o, o.check("proxy")
}

func (l Login) check(path string) error {
	if l.Host == "" {
		return fmt.Errorf("pillar %s:host is not set; give a name or an address", path)
	}
	if strings.ContainsAny(l.Host, " \t\r\n/@") || strings.Count(l.Host, ":") == 1 {
		return fmt.Errorf("pillar %s:host must be a bare name or address; the port and the username have settings of their own", path)
	}
	return nil
}

func (o *Options) settings() settings {
	return settings{
		"proxytype":             oneOf(new(string), "napalm"),
		"driver os":             text(&o.Driver),
		"host hostname fqdn ip": text(&o.Host),
		"username user":         text(&o.Username),
		"passwd password pass":  text(&o.Password),
		"timeout":               seconds(&o.Timeout),
		"always_alive":          flag(&o.AlwaysAlive),
		"multiprocessing":       flag(new(bool)), // there is no process to fork
		"optional_args":         o.optionalArgs().read,
		"provider":              refuse("Python drivers do not run in Brine; remove it and name a built-in driver"),
		"ids":                   refuse("Brine needs no deltaproxy; add each id with `brine device add`"),
	}
}

func (o *Options) optionalArgs() settings {
	return settings{
		"port":                   port(&o.Port),
		"secret enable_password": text(&o.Secret),
		"key_file":               text(&o.KeyFile),
		"private_key":            text(&o.PrivateKey),
		"passphrase":             text(&o.Passphrase),
		"host_key":               text(&o.HostKey),
		"jump_host":              o.readJumps,
		"keepalive":              seconds(&o.Keepalive),
		"legacy_crypto":          flag(&o.LegacyCrypto),
		"dest_file_system":       text(&o.FileSystem),
		"transport":              oneOf(new(string), "ssh"),
		"snmp_version":           oneOf(&o.SNMP.Version, "2c", "3"),
		"community":              text(&o.SNMP.Community),
		"auth_protocol":          oneOf(&o.SNMP.AuthProtocol, "md5", "sha", "sha224", "sha256", "sha384", "sha512"),
		"priv_protocol":          oneOf(&o.SNMP.PrivProtocol, "des", "aes", "aes192", "aes256", "aes192c", "aes256c"),
		"priv_password":          text(&o.SNMP.PrivPassword),
		"context":                text(&o.SNMP.Context),
		"config_lock":            only(false, "Brine locks the configuration for each change, and not for the whole session"),
		"allow_agent":            only(false, "a relay uses no SSH agent; set key_file or private_key"),
		"auto_rollback_on_error": only(true, "a failed change is always undone"),
		"ssh_config_file":        refuse("no ssh_config is read; set jump_host, key_file and port"),
		"alt_key_file":           refuse("no known_hosts is read; set host_key, or let the first contact pin the key"),
		// Harmless: host keys are always checked, a key is used if given, and prompts are awaited, not timed.
		"ssh_strict": anything, "use_keys": anything, "global_delay_factor": anything, "fast_cli": anything,
		"conn_timeout": anything, "auth_timeout": anything, "banner_timeout": anything, "inline_transfer": anything,
	}
}

// readJumps reads one jump host or a list of them.
func (o *Options) readJumps(path string, v any) error {
	hops, ok := value.Items(v)
	if !ok {
		hops = []any{v}
	}
	if len(hops) > maxJumps {
		return fmt.Errorf("pillar %s lists %d hosts; the limit is %d", path, len(hops), maxJumps)
	}
	for _, hop := range hops {
		var l Login
		err := settings{
			"host hostname fqdn ip": text(&l.Host),
			"port":                  port(&l.Port),
			"username user":         text(&l.Username),
			"passwd password pass":  text(&l.Password),
			"key_file":              text(&l.KeyFile),
			"private_key":           text(&l.PrivateKey),
			"passphrase":            text(&l.Passphrase),
			"host_key":              text(&l.HostKey),
		}.read(path, hop)
		if err == nil {
			err = l.check(path)
		}
		if err != nil {
			return err
		}
		o.Jump = append(o.Jump, l)
	}
	return nil
}
