package link

import (
	"encoding/binary"
	"fmt"
	"io"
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
	if length := binary.BigEndian.Uint32(frame[8:]); frame[1] == dataFrame && length > 0 {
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
