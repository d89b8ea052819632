package zmtp

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
)

// Salt's `transport: tcp` has no handshake and no commands. Each message is a
// msgpack map, and nothing but its own structure says where it ends.
const (
	plainMap     = 0x82 // a map of two fields, and so a peer's first byte
	plainHead    = "\xa4head"
	plainBody    = "\xa4body"
	maxPlainHead = 1 << 10
)

// Plain reports whether the peer uses Salt's `transport: tcp`. Its messages have
// two frames, a head and a body, and each is one value in msgpack.
func (p *Peer) Plain() bool { return p.plain }

func packPlain(head, body []byte) []byte {
	return slices.Concat([]byte{plainMap}, []byte(plainHead), head, []byte(plainBody), body)
}

// watchPlain has the kernel stand in for pings, which a plain peer does not know.
// It gives up on a silent link after two Stall limits.
func (p *Peer) watchPlain() {
	if conn, ok := p.conn.(*net.TCPConn); ok {
		patience := 2 * p.server.Limits.Stall
		// If either fails, the link only takes longer to be found dead.
		_ = conn.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: patience / 4, Interval: patience / 4, Count: 3})
		_ = giveUpAfter(conn, patience)
	}
}

func (p *Peer) readPlain(m *message) error {
	p.extendDeadline()
	defer p.conn.SetReadDeadline(time.Time{})
	if code, _ := p.readByte(); code != plainMap { // it has arrived already
		return errNotPlain
	}
	var fields [4][]byte
	for i := range fields {
		var err error
		if fields[i], err = p.readValue(m); err != nil {
			return err
		}
	}
	// Salt packs text as str or as bin, by release.
	if !bytes.HasSuffix(fields[0], []byte("head")) || !bytes.HasSuffix(fields[2], []byte("body")) || len(fields[1]) > maxPlainHead {
		return errNotPlain
	}
	m.frames = [][]byte{fields[1], fields[3]}
	return nil
}

var errNotPlain = errors.New("a message is not a head and a body, as transport: tcp sends them")

// readValue reads the bytes of one msgpack value without decoding it.
func (p *Peer) readValue(m *message) (data []byte, err error) {
	read := func(size uint64) []byte {
		if err == nil && size > uint64(p.server.Limits.Message-m.size) {
			err = fmt.Errorf("a message is larger than %d bytes", p.server.Limits.Message)
		}
		if err != nil {
			return nil
		}
		start := len(data)
		data, err = p.readMore(m, data, int(size))
		return data[start:]
	}
	for due := uint64(1); due > 0 && err == nil; due-- {
		code := read(1)
		if err != nil {
			break
		}
		form := formOf(code[0])
		length := form.length
		for _, digit := range read(form.digits) {
			length = length<<8 | uint64(digit)
		}
		if due += form.values * length; form.values == 0 {
			read(length + form.extra)
		}
	}
	return data, err
}

// form is what follows the first byte of a msgpack value.
type form struct {
	length uint64 // if that byte holds or implies it
	digits uint64 // or else how many bytes do
	values uint64 // for each unit of length: 1 in an array, 2 in a map, and 0 if it counts bytes
	extra  uint64 // the type byte of an extension
}

func formOf(code byte) form {
	switch c := uint64(code); {
	case c >= 0x80 && c <= 0x8f:
		return form{length: c - 0x80, values: 2}
	case c >= 0x90 && c <= 0x9f:
		return form{length: c - 0x90, values: 1}
	case c >= 0xa0 && c <= 0xbf: // text
		return form{length: c - 0xa0}
	case c >= 0xc4 && c <= 0xc6: // bytes
		return form{digits: 1 << (c - 0xc4)}
	case c >= 0xc7 && c <= 0xc9:
		return form{digits: 1 << (c - 0xc7), extra: 1}
	case c >= 0xca && c <= 0xd3: // floats and integers
		return form{length: 1 << (c & 3)}
	case c >= 0xd4 && c <= 0xd8:
		return form{length: 1 << (c - 0xd4), extra: 1}
	case c >= 0xd9 && c <= 0xdb: // text
		return form{digits: 1 << (c - 0xd9)}
	case c >= 0xdc && c <= 0xdf:
		return form{digits: 2 << (c & 1), values: 1 + (c-0xdc)/2}
	}
	return form{}
}
