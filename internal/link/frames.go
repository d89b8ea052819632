package link

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// The parts of a yamux frame that say how long it is.
const (
	frameHeader = 12
	dataFrame   = 0
	// streamWindow is the most that a peer may send on one stream unasked, and so in one frame.
	streamWindow = 1 << 20
)

// wholeFrames gives yamux no part of a frame until all of it has arrived. yamux holds
// a stream's lock while it reads a frame's body, so on a link that stalled midway a
// reader of that stream would wait past its deadline.
type wholeFrames struct {
	from   io.Reader
	header [frameHeader]byte
	unread []byte
}

func (f *wholeFrames) Read(p []byte) (int, error) {
	if len(f.unread) == 0 {
		if err := f.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.unread)
	if f.unread = f.unread[n:]; len(f.unread) == 0 {
		f.unread = nil // an idle connection keeps no frame
	}
	return n, nil
}

func (f *wholeFrames) next() error {
	if _, err := io.ReadFull(f.from, f.header[:]); err != nil {
		return err
	}
	frame := f.header[:]
	if length := bodyLength(frame); length > 0 {
		if length > streamWindow {
			return fmt.Errorf("the peer began a frame of %d bytes, and the limit is %d", length, streamWindow)
		}
		frame = make([]byte, frameHeader+length)
		if _, err := io.ReadFull(f.from, frame[copy(frame, f.header[:]):]); err != nil {
			return err
		}
	}
	f.unread = frame
	return nil
}

// joinedFrames writes a short frame in one piece. yamux writes a header and its
// body apart, which would make two TLS records and two packets of each message.
type joinedFrames struct {
	to     io.Writer
	header [frameHeader]byte
	next   part
}

// part is what yamux writes next.
type part uint8

const (
	aHeader   part = iota
	shortBody      // its header has been held back
	longBody
)

// maxJoined is the longest body that is worth copying.
const maxJoined = 8 << 10

func (f *joinedFrames) Write(p []byte) (int, error) {
	this := f.next
	f.next = aHeader
	switch {
	case this == shortBody:
		n, err := f.to.Write(slices.Concat(f.header[:], p))
		return max(0, n-frameHeader), err
	case this == longBody || bodyLength(p) == 0:
	case bodyLength(p) > maxJoined:
		f.next = longBody
	default:
		f.next = shortBody
		return copy(f.header[:], p), nil
	}
	return f.to.Write(p)
}

// bodyLength is how many bytes follow a header.
func bodyLength(header []byte) uint32 {
	if header[1] != dataFrame {
		return 0
	}
	return binary.BigEndian.Uint32(header[8:])
}
