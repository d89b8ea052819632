package zmtp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// A frame is a byte of flags, a length of one byte or eight, and a body.
const (
	flagMore    = 1
	flagLong    = 2
	flagCommand = 4
	maxHeader   = 9
)

// A command's body opens with its name. PING goes on with a TTL of two bytes
// and a context, which PONG repeats.
const (
	ping       = "\x04PING"
	pong       = "\x04PONG"
	maxContext = 16
)

const (
	maxFrames   = 8
	maxCommand  = 1 << 10
	maxHandlers = 4
	piece       = 64 << 10 // what must move within the Stall limit
	// small is how much of a message is read outside the shared budget, so that
	// peers who hog the budget cannot stop ordinary requests.
	small = 16 << 10
)

func appendFrame(to []byte, flags byte, body []byte) []byte {
	if len(body) > 255 {
		to = binary.BigEndian.AppendUint64(append(to, flags|flagLong), uint64(len(body)))
	} else {
		to = append(to, flags, byte(len(body)))
	}
	return append(to, body...)
}

// message is what has been read of one message.
type message struct {
	frames         [][]byte
	size, reserved int
}

// serveNext reads one message and handles it. The wait for the next is left to a
// new goroutine, so that no idle peer keeps the stack that its handler grew.
func (p *Peer) serveNext() {
	var m message
	err := p.fill()
	if err == nil && p.plain {
		err = p.readPlain(&m)
	} else if err == nil {
		err = p.readMessage(&m)
	}
	defer p.server.release(m.reserved)
	if err != nil {
		p.fail(err)
		p.handler.Closed()
		return
	}
	p.busy <- struct{}{}
	defer func() { <-p.busy }()
	p.server.tasks.Go(p.serveNext)
	if m.frames != nil {
		p.handle(m.frames)
	}
}

func (p *Peer) handle(frames [][]byte) {
	defer func() {
		if cause := recover(); cause != nil {
			p.fail(fmt.Errorf("panic while handling a message: %v", cause))
		}
	}()
	p.handler.Message(frames)
}

// readMessage reads a message into m, or obeys a command and leaves m empty.
func (p *Peer) readMessage(m *message) error {
	p.unanswered.Store(0)
	p.extendDeadline()
	defer p.conn.SetReadDeadline(time.Time{})
	for {
		flags, size, err := p.readHeader()
		switch {
		case err != nil:
			return err
		case flags&flagCommand != 0 && m.frames == nil:
			return p.obey(flags, size)
		case flags&flagCommand != 0:
			return errors.New("a command interrupts a message")
		case len(m.frames) == maxFrames:
			return fmt.Errorf("a message has more than %d frames", maxFrames)
		case size > uint64(p.server.Limits.Message-m.size):
			return fmt.Errorf("a message is larger than %d bytes", p.server.Limits.Message)
		}
		body, err := p.readMore(m, nil, int(size))
		if m.frames = append(m.frames, body); err != nil || flags&flagMore == 0 {
			return err
		}
	}
}

func (p *Peer) readHeader() (flags byte, size uint64, err error) {
	if flags, err = p.readByte(); err != nil {
		return 0, 0, err
	}
	if flags > flagMore|flagLong|flagCommand {
		return 0, 0, fmt.Errorf("a frame has the unknown flags %#x", flags)
	}
	digits := 1
	if flags&flagLong != 0 {
		digits = 8
	}
	for ; digits > 0 && err == nil; digits-- {
		var digit byte
		digit, err = p.readByte()
		size = size<<8 | uint64(digit)
	}
	return flags, size, err
}

// readMore adds size bytes to a frame of m. Its memory grows as they arrive, not as claimed.
func (p *Peer) readMore(m *message, body []byte, size int) ([]byte, error) {
	for size += len(body); len(body) < size; {
		step := min(size-len(body), max(len(body), small), piece)
		m.size += step
		if due := m.size - small - m.reserved; due > 0 {
			if !p.server.reserve(due) {
				return body, errors.New("too many large messages are under way")
			}
			if m.reserved += due; m.size%piece < step { // another piece begins
				p.extendDeadline()
			}
		}
		body = slices.Grow(body, step)[:len(body)+step]
		if _, err := io.ReadFull(input{p}, body[len(body)-step:]); err != nil {
			return body, err
		}
	}
	return body, nil
}

func (p *Peer) readCommand(flags byte, size uint64) ([]byte, error) {
	if flags&^flagLong != flagCommand || size > maxCommand {
		return nil, fmt.Errorf("expected a command of at most %d bytes", maxCommand)
	}
	body := make([]byte, size)
	_, err := io.ReadFull(input{p}, body)
	return body, err
}

// obey answers a PING. Any other command is only a sign of life.
func (p *Peer) obey(flags byte, size uint64) error {
	body, err := p.readCommand(flags, size)
	rest, ok := bytes.CutPrefix(body, []byte(ping))
	if err != nil || !ok || len(rest) < 2 {
		return err
	}
	context := rest[2:min(len(rest), 2+maxContext)]
	return p.enqueue(appendFrame(nil, flagCommand, append([]byte(pong), context...)))
}

func (p *Peer) extendDeadline() { p.conn.SetReadDeadline(time.Now().Add(p.server.Limits.Stall)) }

// fill waits until there is an unread byte.
func (p *Peer) fill() error {
	for len(p.unread) == 0 {
		n, err := p.conn.Read(p.buffer[:])
		if p.unread = p.buffer[:n]; n == 0 && err != nil {
			return err
		}
	}
	return nil
}

func (p *Peer) readByte() (byte, error) {
	if err := p.fill(); err != nil {
		return 0, err
	}
	b := p.unread[0]
	p.unread = p.unread[1:]
	return b, nil
}

// input reads a peer's unread bytes, and then its connection.
type input struct{ *Peer }

func (in input) Read(to []byte) (int, error) {
	if len(in.unread) == 0 {
		return in.conn.Read(to)
	}
	n := copy(to, in.unread)
	in.unread = in.unread[n:]
	return n, nil
}
