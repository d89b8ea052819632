// Package simdevice is a simulated switch, for scale and for faults. It speaks
// real SSH, but its command line is only an imitation of IOS's: enough for the
// ios driver's facts and changes, and for the flows of nxos_ssh and eos.
// Start at [Start].
package simdevice

import (
	"crypto/ed25519"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/netdevice/driver"
)

// The account of every device.
const (
	User     = "ops"
	Password = "simulated-password"
)

// Config describes a device.
type Config struct {
	Hostname string
	// Secret, if set, makes a login start unprivileged, and is what `enable` asks for.
	Secret string
	// Banner is printed before the first prompt.
	Banner string
	// Page, if set, is the number of lines after which output waits at --More--, whatever the terminal's length.
	Page int
	// Drip sends each byte by itself.
	Drip bool
	// Outputs has the answers to further commands.
	Outputs map[string]string
	// SCP enables the SCP server, without which nothing can be replaced.
	SCP bool
}

// Fault is a way to answer a line badly.
type Fault int

// The faults.
const (
	None      Fault = iota
	Silent          // no answer
	Endless         // output without end
	HangUp          // half of the output, and then the connection ends
	Asks            // a question in place of the output
	Truncated       // half of the output, and then the prompt
)

// Device is a running device. Its methods are safe for concurrent use.
type Device struct {
	config   Config
	listener net.Listener
	server   *ssh.ServerConfig
	hostKey  string
	served   sync.WaitGroup

	mu       sync.Mutex
	conns    map[net.Conn]bool // nil once closed
	hanging  bool
	faults   map[string]Fault
	typed    []string
	running  *section
	files    map[string]string
	sessions map[string]*section // for each unconfirmed commit, the configuration before it
}

// Start starts a device at an address such as "127.0.0.1:0". A line of configuration with the word "nonsense" is refused.
func Start(address string, c Config) (*Device, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return nil, err
	}
	d := &Device{
		config: c, hostKey: ssh.FingerprintSHA256(signer.PublicKey()), conns: map[net.Conn]bool{}, faults: map[string]Fault{},
		files: map[string]string{}, sessions: map[string]*section{},
		running: load("version 15.2\nhostname " + c.Hostname + "\ninterface GigabitEthernet0/1\n description uplink"),
	}
	d.server = &ssh.ServerConfig{PasswordCallback: func(login ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if login.User() != User || string(password) != Password {
			return nil, errors.New("wrong password")
		}
		return nil, nil
	}}
	d.server.AddHostKey(signer)
	if d.listener, err = net.Listen("tcp", address); err != nil {
		return nil, err
	}
	d.served.Go(d.accept)
	return d, nil
}

// Port is the port that it listens on.
func (d *Device) Port() int { return d.listener.Addr().(*net.TCPAddr).Port }

// Options returns options that log in.
func (d *Device) Options() driver.Options {
	host := d.listener.Addr().(*net.TCPAddr).IP.String()
	return driver.Options{
		Login:  driver.Login{Host: host, Port: d.Port(), Username: User, Password: Password, HostKey: d.hostKey},
		Driver: "ios", Secret: d.config.Secret, Timeout: time.Minute,
	}
}

// Close stops the device, and waits for its goroutines.
func (d *Device) Close() {
	d.listener.Close()
	d.drop(nil)
	d.served.Wait()
}

func (d *Device) drop(next map[net.Conn]bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for conn := range d.conns {
		conn.Close()
	}
	d.conns = next
}

// Hang makes the device answer no line, or answer again.
func (d *Device) Hang(hanging bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hanging = hanging
}

// Break sets how a line is answered from now on.
func (d *Device) Break(line string, f Fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults[line] = f
}

// Running returns the running configuration.
func (d *Device) Running() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.running.text("")
}

// Typed returns the last 1,000 lines that were typed. A request for help is the line "?".
func (d *Device) Typed() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.typed)
}

// note records a line, and says how to answer it.
func (d *Device) note(line string) Fault {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.typed = append(d.typed[max(0, len(d.typed)-999):], line); d.hanging {
		return Silent
	}
	return d.faults[line]
}

func (d *Device) accept() {
	for {
		conn, err := d.listener.Accept()
		if err != nil {
			return
		}
		d.mu.Lock()
		if d.conns == nil {
			conn.Close()
		} else {
			d.conns[conn] = true
		}
		d.mu.Unlock()
		d.served.Go(func() {
			d.serve(conn)
			conn.Close()
			d.mu.Lock()
			defer d.mu.Unlock()
			delete(d.conns, conn)
		})
	}
}

// serve serves the first channel of a connection.
func (d *Device) serve(conn net.Conn) {
	_, channels, requests, err := ssh.NewServerConn(conn, d.server)
	if err != nil {
		return
	}
	d.served.Go(func() { ssh.DiscardRequests(requests) })
	asked, ok := <-channels
	if !ok {
		return
	}
	channel, wishes, err := asked.Accept()
	if err != nil {
		return
	}
	for wish := range wishes {
		if wish.Reply(wish.Type != "subsystem" && (wish.Type != "exec" || d.config.SCP), nil) != nil {
			return
		}
		switch {
		case wish.Type == "shell":
			newShell(d, channel).run()
			return
		case wish.Type == "exec" && d.config.SCP:
			d.receive(channel)
			return
		}
	}
}
