package uplink

import (
	"context"
	"errors"

	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/relay/spool"
)

const (
	// A backlog is short within both of these.
	shortBacklog      = 256
	shortBacklogBytes = 128 << 10
	// How many batches may await their acknowledgement. The backlog gets few, so
	// that it cannot fill the link ahead of new reports.
	liveWindow    = 64
	backlogWindow = 4
)

var errDrained = errors.New("drained")

// lane sends a range of the outbox on a stream of its own.
type lane struct {
	spool      *spool.Spool
	stream     *link.Stream
	next, last uint64
	unanswered chan [2]uint64 // each batch's first and last number
}

// lane returns a loop that ends only in an error.
func (s *session) lane(first, last uint64, window int) func(context.Context) error {
	return func(ctx context.Context) error {
		stream, err := s.route.Conn.Open(ctx, sitewire.ReportStream)
		if err != nil {
			return err
		}
		l := &lane{spool: s.config.Spool, stream: stream, next: first, last: last, unanswered: make(chan [2]uint64, window)}
		if err := together(ctx, stream, l.send, l.trim); !errors.Is(err, errDrained) {
			return err
		}
		<-ctx.Done()
		return ctx.Err()
	}
}

func (l *lane) send(ctx context.Context) error {
	for l.next <= l.last {
		grown := l.spool.Grown.Next()
		batch, err := l.spool.Read(l.next, l.last)
		if err != nil {
			return err
		}
		if len(batch.Reports) == 0 {
			select {
			case <-grown:
				continue
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		l.next = batch.First + uint64(len(batch.Reports))
		select {
		case l.unanswered <- [2]uint64{batch.First, l.next - 1}:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := l.stream.Send(batch); err != nil {
			return err
		}
	}
	return nil
}

// trim drops each batch from the spool once the masters have acknowledged it.
func (l *lane) trim(context.Context) error {
	for {
		var ack sitewire.Ack
		if err := l.stream.Recv(&ack); err != nil {
			return err
		}
		for range ack.Batches {
			var span [2]uint64
			select {
			case span = <-l.unanswered:
			default:
			}
			if span[0] == 0 {
				return errors.New("a master acknowledged a batch that was not sent")
			}
			if l.spool.Ack(span[0], span[1]); span[1] == l.last {
				return errDrained
			}
		}
	}
}
