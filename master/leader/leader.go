// Package leader lets any master serve what only the leader can: it tells a
// master whether it leads, and otherwise gives it a stream to the one that does.
package leader

import (
	"context"
	"crypto/x509"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
)

const (
	retryEvery = 10 * time.Millisecond
	patience   = 10 * time.Second
)

// Office follows this master's terms as leader.
type Office struct {
	group *consensus.Group
	term  atomic.Pointer[context.Context]
}

// New watches a group that has yet to run. begin is called at the start of each
// term, before any request is let in, and end when it is over.
func New(group *consensus.Group, begin, end func()) *Office {
	o := &Office{group: group}
	group.WhileLeader(func(ctx context.Context) {
		begin()
		o.term.Store(&ctx)
		<-ctx.Done()
		end()
	})
	return o
}

// Hold gives a context that also ends with this master's term, or nil if it does not lead.
func (o *Office) Hold(ctx context.Context) (context.Context, context.CancelFunc) {
	term := o.term.Load()
	if term == nil || (*term).Err() != nil {
		return nil, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(*term, cancel)
	return ctx, func() { stop(); cancel() }
}

// Dial opens a stream to the leader, which serves it with [Office.Serve]. It
// returns once the leader has answered, so that nothing is sent to one that has
// died, and the stream is closed when that leader is lost.
func (o *Office) Dial(ctx context.Context, name string) (*link.Stream, error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for waiting.Err() == nil {
		stream, err := o.group.DialLeader(waiting, name)
		if err != nil && waiting.Err() == nil {
			return nil, err
		} else if err == nil && o.answers(waiting, stream) {
			return stream, nil
		}
		wake.Sleep(waiting, retryEvery)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("%w that answers: check the masters with `brine status`", consensus.ErrNoLeader)
}

func (o *Office) answers(ctx context.Context, stream *link.Stream) (leads bool) {
	go o.closeWithLeader(stream)
	stop := context.AfterFunc(ctx, func() { stream.Close() })
	if stream.Recv(&leads) != nil || !stop() || !leads {
		stream.Close()
		return false
	}
	return true
}

func (o *Office) closeWithLeader(stream *link.Stream) {
	peer := identity.Of(stream.Conn().Peer()).Name
	for {
		changed := o.group.Changed()
		if name, _ := o.group.Leader(); name != peer {
			stream.Close()
			return
		}
		select {
		case <-changed:
		case <-stream.Context().Done():
			return
		}
	}
}

// Serve handles the streams of [Office.Dial], under a context that ends with the term.
func (o *Office) Serve(handle func(context.Context, *link.Stream) error) link.Handler {
	return func(ctx context.Context, _ *x509.Certificate, stream *link.Stream) error {
		ctx, release := o.Hold(ctx)
		if ctx == nil {
			return stream.Send(false)
		}
		defer release()
		if err := stream.Send(true); err != nil {
			return err
		}
		return handle(ctx, stream)
	}
}
