package simminion

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"
)

// ZMTP's frame flags.
const (
	flagMore    = 1
	flagLong    = 2
	flagCommand = 4
)

const maxFrame = 64 << 20

// socket is the client's side of ZMTP 3.1, as libzmq speaks it. It shares no
// code with Brine's server, so that each checks the other.
type socket struct {
	net.Conn
	in *bufio.Reader
}

func (m *Minion) open(ctx context.Context, addr, kind string, identityLength int) (*socket, error) {
	conn, err := m.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	s := &socket{conn, bufio.NewReaderSize(conn, 1024)}
	if err := s.handshake(kind, identityLength); err != nil {
		conn.Close()
		return nil, err
	}
	return s, nil
}

func (s *socket) handshake(kind string, identityLength int) error {
	s.SetDeadline(time.Now().Add(30 * time.Second))
	defer s.SetDeadline(time.Time{})
	greeting := make([]byte, 64)
	greeting[0] = 0xff
	binary.BigEndian.PutUint64(greeting[1:], uint64(identityLength+1))
	copy(greeting[9:], "\x7f\x03\x01NULL")
	if _, err := s.Write(greeting); err != nil {
		return err
	}
	if _, err := io.ReadFull(s.in, greeting); err != nil {
		return err
	}
	ready := binary.BigEndian.AppendUint32([]byte("\x05READY\x0bSocket-Type"), uint32(len(kind)))
	if _, err := s.Write(appendFrame(nil, flagCommand, append(ready, kind...))); err != nil {
		return err
	}
	_, body, err := s.readFrame()
	if err == nil && !bytes.HasPrefix(body, []byte("\x05READY")) {
		return errors.New("the server is not READY")
	}
	return err
}

func appendFrame(to []byte, flags byte, body []byte) []byte {
	if len(body) < 256 {
		return append(append(to, flags, byte(len(body))), body...)
	}
	return append(binary.BigEndian.AppendUint64(append(to, flags|flagLong), uint64(len(body))), body...)
}

func (s *socket) readFrame() (flags byte, body []byte, err error) {
	if flags, err = s.in.ReadByte(); err != nil {
		return 0, nil, err
	}
	var length [8]byte
	digits := length[7:]
	if flags&flagLong != 0 {
		digits = length[:]
	}
	if _, err := io.ReadFull(s.in, digits); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint64(length[:])
	if size > maxFrame {
		return 0, nil, errors.New("the server sent an oversized frame")
	}
	body = make([]byte, size)
	_, err = io.ReadFull(s.in, body)
	return flags, body, err
}

// receive returns the last frame of the next message, answering pings meanwhile.
func (s *socket) receive() ([]byte, error) {
	for {
		flags, body, err := s.readFrame()
		if err != nil || flags&(flagCommand|flagMore) == 0 {
			return body, err
		}
		if rest, ok := bytes.CutPrefix(body, []byte("\x04PING")); ok && flags&flagCommand != 0 && len(rest) >= 2 {
			if _, err := s.Write(appendFrame(nil, flagCommand, append([]byte("\x04PONG"), rest[2:]...))); err != nil {
				return nil, err
			}
		}
	}
}

// channel is a REQ socket: one request at a time, on a connection that is kept
// until it fails.
type channel struct {
	turn   lock
	socket *socket
}

func newChannel() *channel { return &channel{turn: newLock()} }

// lock is a mutex to hold while waiting for the network.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

func (l lock) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lock) release() { <-l }

func (c *channel) exchange(ctx context.Context, m *Minion, payload []byte) ([]byte, error) {
	if err := c.turn.acquire(ctx); err != nil {
		return nil, err
	}
	defer c.turn.release()
	// libzmq would have noticed that an idle connection had died.
	kept := c.socket != nil
	reply, err := c.attempt(ctx, m, payload)
	if err != nil && kept && ctx.Err() == nil {
		return c.attempt(ctx, m, payload)
	}
	return reply, err
}

func (c *channel) attempt(ctx context.Context, m *Minion, payload []byte) (reply []byte, err error) {
	if c.socket == nil {
		if c.socket, err = m.open(ctx, m.ReturnAddr, "REQ", 0); err != nil {
			return nil, err
		}
	}
	s := c.socket
	stop := context.AfterFunc(ctx, func() { s.Close() })
	if _, err = s.Write(appendFrame([]byte{flagMore, 0}, 0, payload)); err == nil {
		reply, err = s.receive()
	}
	if !stop() || err != nil {
		s.Close()
		c.socket = nil
	}
	return reply, err
}

func (c *channel) close() {
	_ = c.turn.acquire(context.Background())
	defer c.turn.release()
	if c.socket != nil {
		c.socket.Close()
		c.socket = nil
	}
}
