//go:build linux

package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/testbed/stock"
)

// network is a bridge with a network namespace for each host. It must be made
// under need.OwnNetwork, which also clears it away.
type network struct {
	t         *testing.T
	addresses map[string]string
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t, addresses: map[string]string{}}
	n.shell("mount -t tmpfs run /run; ip link add lan up type bridge")
	return n
}

func (n *network) shell(format string, args ...any) {
	n.t.Helper()
	script := fmt.Sprintf(format, args...)
	if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		n.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// inside gives the command line that runs a program on a host.
func inside(host string, argv ...string) []string {
	return append([]string{"ip", "netns", "exec", host}, argv...)
}

func (n *network) add(host string) {
	n.addresses[host] = fmt.Sprint("192.0.2.", len(n.addresses)+1)
	n.shell(`ip netns add %[1]s
		ip link add %[1]s up master lan type veth peer name wan netns %[1]s
		ip -n %[1]s addr add %[2]s/24 dev wan; ip -n %[1]s link set wan up; ip -n %[1]s link set lo up`, host, n.addresses[host])
	n.filter(host, `add table ip chaos
		add set ip chaos blocked { type ipv4_addr; }
		add chain ip chaos cuts { type filter hook input priority 0; }
		add rule ip chaos cuts ip saddr @blocked drop
		add chain ip chaos in { type filter hook input priority 0; }
		add chain ip chaos out { type filter hook output priority 0; }`)
}

func (n *network) filter(host, rules string) { n.shell("ip netns exec %s nft '%s'", host, rules) }

func (n *network) block(from, to string, blocked bool) {
	verb := "delete"
	if blocked {
		verb = "add"
	}
	n.filter(to, fmt.Sprintf("%s element ip chaos blocked { %s }", verb, n.addresses[from]))
}

// lose drops a share of a host's packets, each way.
func (n *network) lose(host string, percent int) (mend func()) {
	n.filter(host, fmt.Sprintf(`add rule ip chaos in iifname wan numgen random mod 100 < %[1]d drop
		add rule ip chaos out oifname wan numgen random mod 100 < %[1]d drop`, percent))
	return func() { n.filter(host, "flush chain ip chaos in; flush chain ip chaos out") }
}

// delay leads a host's link through wirefilter, since not every kernel has
// netem. The delay is in milliseconds each way, as "BASE+JITTER".
func (n *network) delay(host, delay string) {
	n.shell(`for end in near far; do ip tuntap add %[1]s-$end mode tap; ip link set %[1]s-$end up; done
		ip link add %[1]s-lan up type bridge
		ip link set %[1]s master %[1]s-lan; ip link set %[1]s-near master %[1]s-lan; ip link set %[1]s-far master lan
		vde_switch --daemon --hub --tap %[1]s-near --sock /run/%[1]s-hub </dev/null >/run/%[1]s-hub.log 2>&1`, host)
	stock.Await(n.t, "the hub listens", func() bool {
		_, err := os.Stat(filepath.Join("/run", host+"-hub", "ctl"))
		return err == nil
	})
	// It ends when its input does.
	n.shell(`setsid -f sh -c 'sleep infinity | wirefilter -v /run/%[1]s-hub:tap://%[1]s-far -d %[2]s' </dev/null >/run/%[1]s-wire.log 2>&1`, host, delay)
}
