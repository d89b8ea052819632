package snmp

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/netlab"
)

func TestRealSnmpd(t *testing.T) {
	if !need.OwnNetwork(t) {
		return
	}
	device := netlab.New(t).Start("s1", netlab.SNMP)
	v2, v3 := device.Options(""), device.Options(netlab.ShellUser)
	v2.SNMP, v3.SNMP = driver.SNMP{Community: netlab.Community}, driver.SNMP{AuthProtocol: "sha256", PrivProtocol: "aes"}
	for _, o := range []driver.Options{v2, v3} {
		getters(t, netlab.Open[*session](t, Driver, o), device)
	}

	wrongCommunity, wrongPassword, wrongUser, noPrivacy, jump := v2, v3, v3, v3, v2
	wrongCommunity.SNMP.Community, wrongCommunity.Timeout = "hunter2", 300*time.Millisecond
	wrongPassword.Password, wrongUser.Username, noPrivacy.SNMP.PrivProtocol = "hunter2hunter2", "nobody", ""
	jump.Jump = []driver.Login{v3.Login}
	for i, c := range []struct {
		o    driver.Options
		want string
	}{
		{wrongCommunity, "the community or priv_password is wrong"}, {wrongPassword, "login refused"}, {wrongUser, "login refused"},
		{noPrivacy, "login refused"}, {jump, "does not support jump_host"}, {device.Options(""), "set optional_args:community"},
	} {
		if _, err := open(t.Context(), c.o); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func getters(t *testing.T, s *session, device *netlab.Device) {
	if f, err := s.Facts(t.Context()); err != nil || f.Hostname != "s1" || f.Vendor != "Net-SNMP" || !slices.Equal(f.Interfaces, []string{"lo", "eth0"}) {
		t.Errorf("facts: %+v, %v", f, err)
	}
	all, err := s.Interfaces(t.Context())
	if eth0 := all["eth0"]; err != nil || !eth0.Enabled || eth0.MTU != 1500 || !strings.Contains(device.Run("ip", "link"), "ether "+strings.ToLower(eth0.MAC)+" ") {
		t.Errorf("interfaces: %+v, %v", all, err)
	}
	if all, err := s.IPAddrs(t.Context()); err != nil || all["eth0"]["ipv4"][device.IP].Length != 24 || all["lo"]["ipv6"]["::1"].Length != 128 {
		t.Errorf("addresses: %+v, %v", all, err)
	}
	if all, err := s.ARP(t.Context(), ""); err != nil || len(all) != 1 || all[0].IP != "192.0.2.254" || all[0].Interface != "eth0" {
		t.Errorf("ARP: %+v, %v", all, err)
	}
}
