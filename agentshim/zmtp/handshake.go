package zmtp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
)

const (
	signature    = 0xff // a greeting's first byte
	greetingSize = 64
	maxIdentity  = 255
)

// begin takes a new connection as far as its first message.
func (p *Peer) begin() {
	p.conn.SetDeadline(time.Now().Add(p.server.Limits.Handshake))
	if err := p.fill(); err != nil {
		p.Close() // a port scan or a health check: not worth a report
		return
	}
	switch p.unread[0] {
	case signature:
		if err := p.handshake(); err != nil {
			p.fail(err)
			return
		}
	case plainMap:
		p.plain = true
		p.watchPlain()
	default:
		p.divert()
		return
	}
	p.conn.SetDeadline(time.Time{})
	p.handler = p.server.Open(p)
	p.server.tasks.Go(p.serveNext)
}

// divert offers a connection in another protocol to the server's Foreign.
func (p *Peer) divert() {
	if p.server.Foreign == nil {
		p.fail(errors.New("the peer does not speak ZMTP"))
		return
	}
	p.server.forget(p)
	p.conn.SetDeadline(time.Time{})
	if err := p.server.Foreign(p.unread[0], &rewound{p.conn, bytes.Clone(p.unread)}); err != nil {
		p.fail(err)
	}
}

// rewound is a connection with its first bytes put back.
type rewound struct {
	net.Conn
	first []byte
}

func (c *rewound) Read(to []byte) (int, error) {
	if len(c.first) == 0 {
		return c.Conn.Read(to)
	}
	n := copy(to, c.first)
	c.first = c.first[n:]
	return n, nil
}

func (p *Peer) handshake() (err error) {
	defer func() {
		if cause := recover(); cause != nil { // zmq4 panics on a malformed READY
			err = fmt.Errorf("malformed handshake: %v", cause)
		}
	}()
	_, err = zmq4.Open(&guard{Conn: p.conn, peer: p}, null.Security(), p.server.Type, nil, true, nil)
	return err
}

// guard is the connection that zmq4 sees. It lets through the greeting and then
// one command of bounded size, and gathers zmq4's small writes into one.
type guard struct {
	net.Conn
	peer    *Peer
	greeted bool
	in, out []byte
}

func (g *guard) Write(data []byte) (int, error) {
	g.out = append(g.out, data...)
	return len(data), nil
}

func (g *guard) Read(to []byte) (int, error) {
	if len(g.in) == 0 {
		if _, err := g.Conn.Write(g.out); err != nil {
			return 0, err
		}
		g.out = nil
		if err := g.next(); err != nil {
			return 0, err
		}
	}
	n := copy(to, g.in)
	g.in = g.in[n:]
	return n, nil
}

func (g *guard) next() error {
	if !g.greeted {
		g.greeted = true
		g.in = make([]byte, greetingSize)
		if _, err := io.ReadFull(input{g.peer}, g.in); err != nil {
			return err
		}
		// For the sake of ZMTP 1.0, libzmq puts a frame length in the padding.
		if length := binary.BigEndian.Uint64(g.in[1:]); length > 1 && length <= maxIdentity+1 {
			g.peer.identityLength = int(length) - 1
		}
		return nil
	}
	flags, size, err := g.peer.readHeader()
	if err != nil {
		return err
	}
	command, err := g.peer.readCommand(flags, size)
	g.in = appendFrame(nil, flagCommand, command)
	return err
}
