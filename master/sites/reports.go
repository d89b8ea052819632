package sites

import (
	"context"
	"crypto/x509"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
)

const (
	// maxBatch allows for one result and its arguments at their largest.
	maxBatch = 2*sitewire.MaxBody + 1<<20
	// Batches that arrive during a commit share the next, up to these bounds.
	batchesAtOnce = 64
	bytesAtOnce   = 2 << 20
)

// takeReports commits a relay's batches in order, and acknowledges each.
func (s *Server) takeReports(ctx context.Context, peer *x509.Certificate, stream *link.Stream) error {
	stream.SetLimit(maxBatch)
	name, arrived := relayOf(peer).Name, make(chan sitewire.Batch, batchesAtOnce)
	room := semaphore.NewWeighted(maxBatch) // for the batches that wait
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for {
			var batch sitewire.Batch
			if err := stream.Recv(&batch); err != nil {
				return err
			}
			if err := room.Acquire(ctx, weight(batch)); err != nil {
				return err
			}
			select {
			case arrived <- batch:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	group.Go(func() (err error) {
		for err == nil {
			select {
			case first := <-arrived:
				if pause := s.pace.pause(name, time.Now()); pause > 0 {
					wake.Sleep(ctx, pause)
				}
				batches := withWaiting(first, arrived)
				if err = s.Jobs.Record(ctx, name, batches); err == nil {
					err = stream.Send(sitewire.Ack{Batches: len(batches)})
				}
				room.Release(weight(batches...))
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		stream.Fail(err)
		return err
	})
	return group.Wait()
}

func weight(batches ...sitewire.Batch) (n int64) {
	for _, batch := range batches {
		n += int64(min(batch.Size(), maxBatch))
	}
	return n
}

func withWaiting(first sitewire.Batch, arrived <-chan sitewire.Batch) []sitewire.Batch {
	batches := []sitewire.Batch{first}
	for size := first.Size(); size < bytesAtOnce && len(arrived) > 0; {
		next := <-arrived
		batches, size = append(batches, next), size+next.Size()
	}
	return batches
}
