// Package netlab starts real network software for tests: FRR and netconfd
// behind sshd, and snmpd, each device in namespaces of its own.
//
// Call [New] inside [need.OwnNetwork]. The test's network gets a bridge at
// 192.0.2.254, and the devices join it as 192.0.2.1, 192.0.2.2 and so on.
package netlab

import (
	"bufio"
	"crypto/ed25519"
	_ "embed"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/testbed/need"
)

// The accounts of every device. All have the same password, which is also the SNMP privacy password.
const (
	CLIUser   = "ops"   // logs in to vtysh
	ShellUser = "admin" // logs in to sh, and is the user of NETCONF and SNMP v3
	Password  = "lab-only-password"
	Community = "lab-only-community"
)

// Service is something that a device runs beside sshd.
type Service string

// The services. NETCONF is on port 830, with the ietf-system and ietf-interfaces modules.
const (
	FRR     Service = "frr"
	NETCONF Service = "netconf"
	SNMP    Service = "snmp"
)

var programs = map[Service]string{FRR: "vtysh", NETCONF: "netconfd", SNMP: "snmpd"}

//go:embed device.sh
var script string

// Lab is a LAN of devices.
type Lab struct {
	t       *testing.T
	devices int
}

// New makes the LAN.
func New(t *testing.T) *Lab {
	t.Helper()
	if links, err := net.Interfaces(); err != nil || len(links) != 1 {
		t.Fatalf("netlab needs a network with only loopback, so call need.OwnNetwork first: %v, %v", links, err)
	}
	for _, program := range []string{"sshd", "openssl", "nsenter"} {
		need.Program(t, program)
	}
	l := &Lab{t: t}
	l.run("sh", "-ec", "ip link add lab type bridge; ip address add 192.0.2.254/24 dev lab; ip link set lab up")
	return l
}

func (l *Lab) run(argv ...string) string {
	l.t.Helper()
	out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		l.t.Fatalf("%q: %v\n%s", argv, err, out)
	}
	return string(out)
}

func (l *Lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// Device is a running device. Its link to the LAN is eth0.
type Device struct {
	Name, IP string
	// HostKey is its public key, and UserKey a private key in PEM that logs in to every account.
	HostKey, UserKey string

	lab       *Lab
	link, pid string
}

// Start starts a device and waits until it listens. It ends with the test.
func (l *Lab) Start(name string, services ...Service) *Device {
	l.t.Helper()
	l.devices++
	d := &Device{Name: name, IP: fmt.Sprint("192.0.2.", l.devices), lab: l, link: fmt.Sprint("port", l.devices)}
	dir := l.t.TempDir()
	hostKey, hostPublic := l.newKey()
	userKey, userPublic := l.newKey()
	d.HostKey, d.UserKey = hostPublic, userKey
	l.check(os.WriteFile(filepath.Join(dir, "host_key"), []byte(hostKey), 0o600))
	l.check(os.WriteFile(filepath.Join(dir, "authorized_keys"), []byte(userPublic), 0o644))

	cmd := exec.Command("bash", "-c", script, "device")
	for _, service := range services {
		need.Program(l.t, programs[service])
		cmd.Args = append(cmd.Args, string(service))
	}
	cmd.Dir = dir
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "NAME=" + name, "IP=" + d.IP,
		"CLI_USER=" + CLIUser, "SHELL_USER=" + ShellUser, "PASSWORD=" + Password, "COMMUNITY=" + Community}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWPID}
	log, err := os.Create(filepath.Join(dir, "log"))
	l.check(err)
	defer log.Close()
	cmd.Stderr = log
	stdin, err := cmd.StdinPipe()
	l.check(err)
	stdout, err := cmd.StdoutPipe()
	l.check(err)
	l.check(cmd.Start())
	l.t.Cleanup(func() {
		_ = cmd.Process.Kill() // the end of process 1 is the end of every daemon
		_ = cmd.Wait()
	})

	d.pid = strconv.Itoa(cmd.Process.Pid)
	l.run("ip", "link", "add", d.link, "master", "lab", "up", "type", "veth", "peer", "name", "eth0", "netns", d.pid)
	_, err = fmt.Fprintln(stdin, "linked")
	l.check(err)
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		text, _ := os.ReadFile(log.Name())
		l.t.Fatalf("device %s did not start: %s%s", name, line, text)
	}
	return d
}

func (l *Lab) newKey() (private, public string) {
	_, key, err := ed25519.GenerateKey(nil)
	l.check(err)
	block, err := ssh.MarshalPrivateKey(key, "")
	l.check(err)
	signer, err := ssh.NewSignerFromKey(key)
	l.check(err)
	return string(pem.EncodeToMemory(block)), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
}

// Options returns options that log in as a user.
func (d *Device) Options(user string) driver.Options {
	return driver.Options{
		Login:   driver.Login{Host: d.IP, Username: user, Password: Password, HostKey: d.HostKey},
		Timeout: 30 * time.Second,
	}
}

// Run runs a program on the device as root, not through its link, and returns the output.
func (d *Device) Run(argv ...string) string {
	d.lab.t.Helper()
	return d.lab.run(append([]string{"nsenter", "--target", d.pid, "--net", "--mount", "--uts", "--pid"}, argv...)...)
}

// Running returns FRR's running configuration.
func (d *Device) Running() string { return d.Run("vtysh", "-c", "show running-config") }

// Log returns what the daemons have printed.
func (d *Device) Log() string { return d.Run("cat", "/proc/1/fd/2") }

// Cut makes the device's link drop every packet, without telling either end.
func (d *Device) Cut() { d.lab.run("ip", "link", "set", d.link, "nomaster") }

// Mend undoes Cut.
func (d *Device) Mend() { d.lab.run("ip", "link", "set", d.link, "master", "lab") }

// Open opens a session that ends with the test, as T: an interface with what the test uses of it.
func Open[T any](t *testing.T, d driver.Driver, o driver.Options) T {
	t.Helper()
	s, err := d.Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	as, err := driver.As[T](d, s)
	if err != nil {
		t.Fatal(err)
	}
	return as
}
