//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/netlab"
	"github.com/brinemesh/brine/testbed/stock"
)

// addDevices starts Brine, and waits until it has logged in to devices whose pillar is one SLS.
func (m *master) addDevices(pillar string, ids ...string) {
	m.Helper()
	m.check(m.Write("pillar/top.sls", "base: {'*': [device]}"))
	m.check(m.Write("pillar/device.sls", pillar))
	m.startBrine()
	stock.Await(m.T, "the devices are added", func() bool {
		return m.Command(m.Context(), append(stock.Brine(m.bin, "device"), "add"), ids...).Run() == nil
	})
	m.awaitResult("the devices are up", "True", len(ids), "*", "test.ping")
}

// awaitResult repeats a salt command until what it prints has some text that many times.
func (m *master) awaitResult(what, text string, times int, args ...string) {
	m.Helper()
	stock.Await(m.T, what, func() bool {
		printed, _, _ := m.JSON(m.Context(), m.tool("salt"), append([]string{"--static"}, args...)...)
		return strings.Count(value.Repr(printed), text) == times
	})
}

func TestOneStateApplyBringsUpBGP(t *testing.T) {
	t.Parallel()
	withMaster(t, func(m *master) {
		lab := netlab.New(m.T)
		r1, r2 := lab.Start("r1", netlab.FRR), lab.Start("r2", netlab.FRR)
		m.check(m.Write("salt/top.sls", "base: {'G@os:frr': [bgp]}"))
		m.check(m.Write("salt/bgp.sls", "bgp: {netconfig.managed: [{template_name: 'salt://bgp.jinja'}]}"))
		m.check(m.Write("salt/bgp.jinja", `ip route 10.{{ pillar.n }}.0.0/16 blackhole
router bgp 6500{{ pillar.n }}
 no bgp ebgp-requires-policy
 neighbor {{ pillar.peer }} remote-as 6500{{ 3 - pillar.n }}
 neighbor {{ pillar.peer }} timers connect 1
 address-family ipv4 unicast
  redistribute static
`))
		m.addDevices(fmt.Sprintf(`{%% set n, addresses = grains.id[1] | int, ['%s', '%s'] %%}
proxy: {proxytype: napalm, driver: frr, host: {{ addresses[n - 1] }}, username: %s, passwd: %s}
n: {{ n }}
peer: {{ addresses[2 - n] }}`, r1.IP, r2.IP, netlab.CLIUser, netlab.Password), "r1", "r2")

		if got := value.Repr(m.run("salt", "--static", "*", "state.apply")); strings.Count(got, "'diff'") != 2 {
			m.Fatalf("state.apply gave %s", got)
		}
		m.awaitResult("the session is up", "'up': True", 2, "*", "bgp.neighbors")
		m.awaitResult("r2 has learnt r1's route", "'next_hop': '"+r1.IP+"'", 1, "r2", "route.show", "10.1.0.0/16", "bgp")
		if got := value.Repr(m.run("salt", "--static", "*", "state.apply")); strings.Count(got, "Already configured.") != 2 {
			m.Errorf("a second state.apply gave %s", got)
		}
	})
}

func TestAPolledDeviceIsDownOnceItStopsAnswering(t *testing.T) {
	t.Parallel()
	withMaster(t, func(m *master) {
		d := netlab.New(m.T).Start("s1", netlab.SNMP)
		m.addDevices(fmt.Sprintf("proxy: {driver: snmp, host: %s, timeout: 2, optional_args: {community: %s}}", d.IP, netlab.Community), "s1")
		d.Cut()
		if printed, _, _ := m.JSON(m.Context(), m.tool("salt"), "s1", "test.ping"); !strings.HasPrefix(printed.Text("s1"), "ERROR: ") {
			m.Errorf("test.ping gave %s", value.Repr(printed))
		}
		d.Mend()
		m.awaitResult("it answers again", "True", 1, "-G", "hostname:s1", "test.ping")
	})
}

func TestADeviceRevertsByItselfWhenItsLinkIsCut(t *testing.T) {
	t.Parallel()
	withMaster(t, func(m *master) {
		d := netlab.New(m.T).Start("n1", netlab.NETCONF)
		m.addDevices(fmt.Sprintf("proxy: {driver: netconf, host: %s, username: %s, passwd: %s}", d.IP, netlab.ShellUser, netlab.Password), "n1")
		commit := func(location, revertIn string) (id string) {
			text := `text=<system xmlns="urn:ietf:params:xml:ns:yang:ietf-system"><location>` + location + "</location></system>"
			return m.run("salt", "n1", "net.load_config", text, "revert_in="+revertIn).Map("n1").Text("commit_id")
		}
		m.run("salt", "n1", "net.confirm_commit", commit("kept", "10m"))
		if commit("doomed", "3s") == "" {
			m.Fatal("the commit has no id")
		}
		d.Cut()
		m.daemon.Kill() // so that nothing of Brine's can be what reverts it
		stock.Await(m.T, "the device has reverted", func() bool {
			return strings.Contains(d.Log(), "Confirmed-commit timeout")
		})
		d.Mend()
		m.startBrine()
		m.awaitResult("the confirmed change is there", "<location>kept</location>", 1, "n1", "net.config", "running")
	})
}
