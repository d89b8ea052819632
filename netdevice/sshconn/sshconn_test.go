package sshconn

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/netlab"
)

func TestRealOpenSSH(t *testing.T) {
	if !need.OwnNetwork(t) {
		return
	}
	lab := netlab.New(t)
	device, bastion := lab.Start("r1"), lab.Start("bastion")
	keyFile := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(keyFile, []byte(device.UserKey), 0o600); err != nil {
		t.Fatal(err)
	}
	jump := bastion.Options(netlab.ShellUser).Login
	for _, c := range []struct {
		name, want string
		edit       func(*driver.Options)
	}{
		{"password", "", func(*driver.Options) {}},
		{"key", "", func(o *driver.Options) { o.Password, o.PrivateKey = "", device.UserKey }},
		{"key file", "", func(o *driver.Options) { o.Password, o.KeyFile = "", keyFile }},
		{"jump host", "", func(o *driver.Options) { o.Jump = []driver.Login{jump} }},
		{"first contact", "", func(o *driver.Options) { o.HostKey, o.CheckKey = "", func(driver.HostKey) error { return nil } }},
		{"wrong password", "login refused", func(o *driver.Options) { o.Password = "hunter2" }},
		{"wrong key", "login refused", func(o *driver.Options) { o.Password, o.PrivateKey = "", bastion.UserKey }},
		{"no key", "read the private key", func(o *driver.Options) { o.PrivateKey = "hunter2" }},
		{"changed host key", "the host key has changed", func(o *driver.Options) { o.HostKey = bastion.HostKey }},
		{"unknown host key", "is unknown; set host_key", func(o *driver.Options) { o.HostKey = "" }},
		{"pinned otherwise", "not the pinned one", func(o *driver.Options) {
			o.HostKey, o.CheckKey = "", func(driver.HostKey) error { return errors.New("not the pinned one") }
		}},
		{"closed port", "cannot connect", func(o *driver.Options) { o.Port = 23 }},
		{"closed port behind a jump host", "the jump host cannot reach it", func(o *driver.Options) { o.Port, o.Jump = 23, []driver.Login{jump} }},
	} {
		o := device.Options(netlab.ShellUser)
		c.edit(&o)
		conn, err := Dial(t.Context(), o, 22)
		if err == nil {
			conn.Close()
		}
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: %v", c.name, err)
		}
	}

	o := device.Options(netlab.ShellUser)
	if err := Upload(t.Context(), o, "/var/tmp/new.cfg", "hostname a\n"); err != nil || device.Run("cat", "/var/tmp/new.cfg") != "hostname a\n" {
		t.Errorf("upload: %v", err)
	}
	if err := Upload(t.Context(), o, "/missing/new.cfg", "x"); err == nil || !strings.Contains(err.Error(), "No such file") {
		t.Errorf("upload to a missing folder: %v", err)
	}
}

func TestASilentPeerTimesOut(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	o := driver.Options{Login: driver.Login{Host: "127.0.0.1", Username: "ops"}, Timeout: 300 * time.Millisecond}
	if _, err := Dial(t.Context(), o, listener.Addr().(*net.TCPAddr).Port); err == nil || !strings.Contains(err.Error(), "timeout") {
		t.Errorf("got %v", err)
	}
}
