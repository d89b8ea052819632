// Package sshconn is the SSH connection under a device's CLI or NETCONF session:
// jump hosts, host keys, login, keepalives and deadlines.
//
// Start at [Dial]. SSH channels have no deadlines of their own, so every use of
// one goes inside [Conn.Within], which cuts the connection to end it.
package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// ErrClosed reports a connection that the device or Close has ended.
var ErrClosed = errors.New("the SSH connection was closed")

// Conn is a logged-in connection. It carries one channel, since many devices allow no more, and ends with it.
type Conn struct {
	socket  net.Conn // to the first hop; closing it ends every hop
	client  *ssh.Client
	timeout time.Duration

	once sync.Once
	done chan struct{}
}

// Close cuts the connection without waiting for the device.
func (c *Conn) Close() error {
	c.once.Do(func() {
		close(c.done)
		c.socket.Close()
	})
	return nil
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Alive says whether the connection is still open.
func (c *Conn) Alive() bool {
	select {
	case <-c.done:
		return false
	default:
		return true
	}
}

// Within runs one exchange, and cuts the connection if ctx ends first or the
// exchange outlasts the options' timeout by more than extra.
func (c *Conn) Within(ctx context.Context, extra time.Duration, exchange func() error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout+extra, timeoutError(c.timeout+extra))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { c.Close() })
	err := exchange()
	if !stop() && err != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, net.ErrClosed) {
		c.Close()
		return ErrClosed
	}
	return err
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("timed out after %v (proxy:timeout)", time.Duration(e))
}

func (timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// keepAlive probes the device at intervals, so that firewalls keep the
// connection and a silent loss is noticed. Between probes it holds no goroutine.
func (c *Conn) keepAlive(interval time.Duration) {
	if interval <= 0 {
		return
	}
	time.AfterFunc(interval, func() {
		err := c.Within(context.Background(), 0, func() error {
			_, _, err := c.client.SendRequest("keepalive@openssh.com", true, nil) // a refusal is an answer too
			return err
		})
		if err != nil {
			c.Close()
			return
		}
		c.keepAlive(interval)
	})
}

// Shell starts the login shell on a terminal.
func (c *Conn) Shell(ctx context.Context) (io.ReadWriter, error) {
	terminal := struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        string
	}{Term: "vt100", Columns: 511, Rows: 1000, Modes: "\x00"}
	return c.open(ctx, request{"pty-req", "a terminal", ssh.Marshal(terminal)}, request{"shell", "a shell", nil})
}

// Subsystem starts a subsystem, such as "netconf".
func (c *Conn) Subsystem(ctx context.Context, name string) (io.ReadWriter, error) {
	return c.open(ctx, request{"subsystem", "the " + name + " subsystem", ssh.Marshal(struct{ Name string }{name})})
}

// Exec starts a command, without a terminal. Its standard error must be read too.
func (c *Conn) Exec(ctx context.Context, command string) (ssh.Channel, error) {
	return c.open(ctx, request{"exec", "a command", ssh.Marshal(struct{ Command string }{command})})
}

type request struct {
	kind, what string
	payload    []byte
}

func (c *Conn) open(ctx context.Context, requests ...request) (channel ssh.Channel, err error) {
	err = c.Within(ctx, 0, func() error {
		var incoming <-chan *ssh.Request
		if channel, incoming, err = c.client.OpenChannel("session", nil); err != nil {
			return err
		}
		go func() {
			ssh.DiscardRequests(incoming)
			c.Close()
		}()
		for _, r := range requests {
			if ok, err := channel.SendRequest(r.kind, true, r.payload); err != nil {
				return err
			} else if !ok {
				return fmt.Errorf("the SSH server refused %s", r.what)
			}
		}
		return nil
	})
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("start a session: %w", err)
	}
	return channel, nil
}
