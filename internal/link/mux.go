package link

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
)

// Handler serves one stream, which is closed when it returns. An error goes to
// the peer as a *RemoteError. ctx ends when the peer closes the stream, the
// connection ends or the server stops.
type Handler func(ctx context.Context, peer *x509.Certificate, s *Stream) error

// Mux holds a handler for each stream name. It must not change while it serves.
type Mux map[string]Handler

// Serve handles the streams that the peer opens, as [Serve] does.
func (m Mux) Serve(ctx context.Context, conn Conn) error { return Serve(ctx, conn, m.Dispatch) }

// Dispatch is a Handler that passes a stream on by its name, and refuses unknown names.
func (m Mux) Dispatch(ctx context.Context, peer *x509.Certificate, s *Stream) error {
	handler, ok := m[s.Name]
	if !ok {
		return fmt.Errorf("stream %q is not served here", s.Name)
	}
	return handler(ctx, peer, s)
}

// Serve runs handler on each stream that the peer opens, at most Options.MaxStreams
// at a time, until the connection or ctx ends. It then closes the connection, waits
// for the handlers, and returns the reason. A handler's panic costs only its stream.
func Serve(ctx context.Context, conn Conn, handler Handler) error {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer conn.Close()
	for {
		s, err := conn.Accept(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
		handlers.Go(func() {
			if err := runHandler(ctx, handler, conn.Peer(), s); err != nil {
				s.Fail(err)
			}
			s.Close()
		})
	}
}

func runHandler(ctx context.Context, handler Handler, peer *x509.Certificate, s *Stream) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Context(), cancel)()
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("stream handler panicked", "stream", s.Name, "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error while serving %s: see the server's log", s.Name)
		}
	}()
	return handler(ctx, peer, s)
}

// Handle makes a Handler that answers one [Call].
func Handle[Req, Resp any](fn func(ctx context.Context, peer *x509.Certificate, req Req) (Resp, error)) Handler {
	return func(ctx context.Context, peer *x509.Certificate, s *Stream) error {
		var req Req
		if err := s.Recv(&req); err != nil {
			return err
		}
		resp, err := fn(ctx, peer, req)
		if err != nil {
			return err
		}
		return s.Send(resp)
	}
}

// Call sends req on a new stream, and reads the reply into resp, which may be nil.
// If ctx ends first, so does the handler's.
func Call(ctx context.Context, conn Conn, name string, req, resp any) error {
	s, err := conn.Open(ctx, name)
	if err != nil {
		return err
	}
	return s.Call(ctx, req, resp)
}

// Call makes one request on a stream that is already open, and closes it.
func (s *Stream) Call(ctx context.Context, req, resp any) error {
	defer s.Close()
	return s.within(ctx, func() error {
		// A peer that refuses the stream closes it under a long request, and its reason is the better error.
		if err := s.Send(req); err != nil && !errors.Is(err, errPeerClosed) {
			return err
		}
		err := s.Recv(resp)
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s: the peer gave no reply: %w", s.Name, io.ErrUnexpectedEOF)
		}
		return err
	})
}

var errPeerClosed = errors.New("the peer has closed the stream")
