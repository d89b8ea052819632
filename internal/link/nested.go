package link

import (
	"context"
	"net"
)

// nested is a stream that carries a connection of its own. While the link below
// is stalled, any call on the stream may wait for it, and yamux spins until its
// connection has closed. Such calls are therefore left behind when this is
// closed. It takes one reader and one writer.
type nested struct {
	*Stream
	ctx     context.Context
	cancel  context.CancelFunc
	in, out []byte // a call that was left behind must not touch its caller's
}

func newNested(s *Stream) *nested {
	t := &nested{Stream: s}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	context.AfterFunc(t.ctx, func() { s.Close() })
	return t
}

func (t *nested) Close() error {
	t.cancel()
	return nil
}

func (t *nested) Read(p []byte) (int, error) {
	if t.ctx.Err() != nil {
		return 0, net.ErrClosed
	}
	if len(t.in) < len(p) {
		t.in = make([]byte, len(p))
	}
	n, err := t.await(t.Stream.Read, t.in[:len(p)])
	return copy(p, t.in[:n]), err
}

func (t *nested) Write(p []byte) (int, error) {
	if t.ctx.Err() != nil {
		return 0, net.ErrClosed
	}
	t.out = append(t.out[:0], p...)
	return t.await(t.Stream.Write, t.out)
}

func (t *nested) await(call func([]byte) (int, error), p []byte) (int, error) {
	var (
		n    int
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		n, err = call(p)
	}()
	select {
	case <-done:
		return n, err
	case <-t.ctx.Done():
		return 0, net.ErrClosed
	}
}
