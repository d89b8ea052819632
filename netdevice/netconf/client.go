// Package netconf is a small NETCONF client over SSH. Start at [Open].
// An idle session costs no CPU, and every answer is bounded in size and time.
package netconf

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/sshconn"
)

const (
	namespace = `xmlns="urn:ietf:params:xml:ns:netconf:base:1.0"`
	hello     = `<?xml version="1.0" encoding="UTF-8"?><hello ` + namespace + `><capabilities>` +
		`<capability>urn:ietf:params:netconf:base:1.0</capability><capability>urn:ietf:params:netconf:base:1.1</capability>` +
		`</capabilities></hello>`
)

// Caller is what drivers use of a [Client], so that recorded answers can stand in for one.
type Caller interface {
	driver.Session
	// Call sends an operation, and returns the rpc-reply or a [*driver.RefusedError].
	// It may outlast the timeout by extra.
	Call(ctx context.Context, operation string, extra time.Duration) (*Node, error)
}

// Client is an open session.
type Client struct {
	conn *sshconn.Conn
	framer
	capabilities []string
	id           int
}

// Open logs in and exchanges hellos. port applies unless the options have one.
func Open(ctx context.Context, o driver.Options, port int) (*Client, error) {
	conn, err := sshconn.Dial(ctx, o, port)
	if err != nil {
		return nil, err
	}
	channel, err := conn.Subsystem(ctx, "netconf")
	if err != nil {
		return nil, fmt.Errorf("%w; enable NETCONF on it, and check optional_args:port", err)
	}
	c := &Client{conn: conn, framer: framer{from: bufio.NewReader(channel), to: channel}}
	if err := conn.Within(ctx, 0, c.greet); err != nil {
		conn.Close()
		return nil, fmt.Errorf("wait for the device's NETCONF hello: %w", err)
	}
	return c, nil
}

func (c *Client) greet() error {
	if err := c.write(hello); err != nil {
		return err
	}
	message, err := c.read()
	if err != nil {
		return err
	}
	document, err := ParseXML(message[max(0, strings.IndexByte(message, '<')):]) // a banner may come first
	if err != nil {
		return err
	}
	for _, n := range document.All("hello/capabilities/capability") {
		// The modules, of which there may be hundreds, are not kept.
		if name, ok := strings.CutPrefix(strings.TrimSpace(n.Value), "urn:ietf:params:netconf:"); ok {
			name, _, _ = strings.Cut(strings.TrimPrefix(name, "capability:"), "?")
			c.capabilities = append(c.capabilities, strings.Clone(name))
		}
	}
	if len(c.capabilities) == 0 {
		return errors.New("it lists no capabilities")
	}
	if c.chunked = c.Has("base:1.1"); strings.Contains(message, "netconfcentral.org") {
		return c.rouse()
	}
	return nil
}

// rouse repeats an empty request until it is answered. Servers that descend
// from Yuma overlook one that they read together with the hello.
func (c *Client) rouse() error {
	answered := make(chan error, 1)
	go func() {
		_, err := c.receive()
		answered <- err
	}()
	for {
		if c.write(`<rpc message-id="0" `+namespace+`><get><filter type="subtree"/></get></rpc>`) != nil {
			c.Close()
		}
		select {
		case err := <-answered:
			return err
		case <-time.After(500 * time.Millisecond):
		}
	}
}

// Has says whether the device has a standard capability, such as "candidate:1.0".
func (c *Client) Has(capability string) bool { return slices.Contains(c.capabilities, capability) }

// Alive says whether the connection is open.
func (c *Client) Alive() bool { return c.conn.Alive() }

// Close cuts the connection.
func (c *Client) Close() error { return c.conn.Close() }

// Call sends an operation, and returns the rpc-reply or a [*driver.RefusedError].
func (c *Client) Call(ctx context.Context, operation string, extra time.Duration) (reply *Node, err error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	err = c.conn.Within(ctx, extra, func() error {
		if err := c.send(operation); err != nil {
			return err
		}
		reply, err = c.receive()
		return err
	})
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("call %s: %w", OperationName(operation), err)
	}
	return reply, Refusal(operation, reply)
}

func (c *Client) send(operation string) error {
	c.id++
	return c.write(fmt.Sprintf(`<rpc message-id="%d" %s>%s</rpc>`, c.id, namespace, operation))
}

// receive returns the reply to the last operation.
func (c *Client) receive() (*Node, error) {
	for {
		message, err := c.read()
		if err != nil {
			return nil, err
		}
		document, err := ParseXML(message)
		if err != nil {
			return nil, fmt.Errorf("read the answer: %w", err)
		}
		reply := document.Find("rpc-reply")
		// A device that could not read the request repeats no id.
		if id := reply.Attr("message-id"); reply != nil && (id == "" || id == strconv.Itoa(c.id)) {
			return reply, nil
		}
	}
}

// OperationName is the name of an operation's element.
func OperationName(operation string) string {
	return operation[1:max(1, strings.IndexAny(operation, " />"))]
}

// Refusal returns the errors in a reply, if it has any. Warnings do not count.
func Refusal(operation string, reply *Node) error {
	var reasons []string
	for _, e := range reply.Below("rpc-error") {
		if e.Text("error-severity") == "warning" {
			continue
		}
		reason := cmp.Or(e.Text("error-message"), e.Text("error-tag"))
		if where := strings.TrimSpace(e.Text("error-path") + " " + e.Text("error-info/bad-element")); where != "" {
			reason += " (at " + where + ")"
		}
		reasons = append(reasons, reason)
	}
	if reasons == nil {
		return nil
	}
	return &driver.RefusedError{Command: OperationName(operation), Answer: strings.Join(reasons[:min(10, len(reasons))], "; ")}
}
