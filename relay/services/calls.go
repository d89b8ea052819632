package services

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/relay/spool"
	"github.com/brinemesh/brine/relay/uplink"
)

const replayRetry = time.Second

const deferredTable = spool.Table[sitewire.NodeRequest]("deferred")

var lastMines = answers{"mines"} // the question is a digest of the request

// Call implements [endpoint.Site].
func (s *Services) Call(ctx context.Context, id, command string, load value.Packed) (value.Packed, error) {
	request := sitewire.NodeRequest{ID: id, Command: command, Load: load}
	switch command {
	case "_master_tops":
		return s.masterTops(ctx, request)
	case "_mine_get":
		return s.readMine(ctx, request)
	case "_mine", "_mine_delete", "_mine_flush":
		return s.writeMine(ctx, request)
	case "minion_pub", "minion_runner":
		return s.startOnce(ctx, request)
	}
	answer, err := s.ask(ctx, sitewire.NodeCall, request)
	return answer.Value, err
}

// startOnce passes on a request that starts something. Any failure is a refusal,
// since to ask again might start it twice.
func (s *Services) startOnce(ctx context.Context, request sitewire.NodeRequest) (value.Packed, error) {
	var answer sitewire.Answer
	if err := s.Uplink.CallOnce(ctx, sitewire.NodeCall, request, &answer); err != nil {
		answer.Refusal = err.Error()
	}
	if answer.Refusal != "" {
		return nil, fmt.Errorf("%w: %s", endpoint.ErrRefused, answer.Refusal)
	}
	return answer.Value, nil
}

// readMine gives the last answer or fails while the site is cut off. An empty
// answer in its place would read as "there are no such nodes".
func (s *Services) readMine(ctx context.Context, request sitewire.NodeRequest) (value.Packed, error) {
	load, err := request.Load.Map()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", endpoint.ErrRefused, err)
	}
	question := fmt.Sprintf("%x", sha256.Sum256([]byte(value.Repr(value.Tuple{load.Get("tgt"), load.Get("tgt_type"), load.Get("fun")}))))
	answer, err := s.ask(ctx, sitewire.NodeCall, request)
	if err == nil {
		lastMines.keep(s, request.ID, question, answer.Value)
	} else if last, ok := lastMines.get(s, request.ID, question); ok && errors.Is(err, uplink.ErrDown) {
		return last, nil
	}
	return answer.Value, err
}

// deferredCalls numbers the writes to the mine that wait in the spool.
type deferredCalls struct {
	added wake.Signal

	mu          sync.Mutex
	first, next uint64
}

func deferredKey(n uint64) string { return fmt.Sprintf("%020d", n) }

func (d *deferredCalls) load(s *spool.Spool) {
	deferredTable.Scan(s, "", func(key string, _ sitewire.NodeRequest) bool {
		n, _ := strconv.ParseUint(key, 10, 64) // deferredKey wrote it
		if d.first == d.next {
			d.first = n
		}
		d.next = n + 1
		return true
	})
}

func (d *deferredCalls) oldest() (n uint64, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.first, d.first < d.next
}

// writeMine passes a write on, or keeps it behind those that already wait.
func (s *Services) writeMine(ctx context.Context, request sitewire.NodeRequest) (value.Packed, error) {
	if _, waiting := s.deferred.oldest(); !waiting {
		if answer, err := s.ask(ctx, sitewire.NodeCall, request); err == nil || errors.Is(err, endpoint.ErrRefused) {
			return answer.Value, err
		}
	}
	if err := s.Spool.Admit(spool.Beacons); err != nil {
		return nil, err
	}
	var change spool.Change
	s.deferred.mu.Lock()
	deferredTable.Put(&change, deferredKey(s.deferred.next), request)
	s.deferred.next++
	receipt := s.Spool.Commit(&change)
	s.deferred.mu.Unlock()
	s.deferred.added.Fire()
	if err := receipt.Wait(ctx); err != nil {
		return nil, err
	}
	return value.Pack(true)
}

// replayCalls sends the deferred writes, in order, whenever a master answers.
func (s *Services) replayCalls(ctx context.Context) {
	for {
		var n uint64
		if s.deferred.added.Until(ctx, func() (ok bool) { n, ok = s.deferred.oldest(); return ok }) != nil {
			return
		}
		if err := s.replay(ctx, n); err != nil && !wake.Sleep(ctx, replayRetry) {
			return
		}
	}
}

func (s *Services) replay(ctx context.Context, n uint64) error {
	if !s.Uplink.Up() {
		return uplink.ErrDown
	}
	if err := s.Spool.Commit(&spool.Change{}).Wait(ctx); err != nil { // the write itself may still be on its way to the disk
		return err
	}
	if request, ok := deferredTable.Get(s.Spool, deferredKey(n)); ok {
		if _, err := s.ask(ctx, sitewire.NodeCall, request); err != nil && !errors.Is(err, endpoint.ErrRefused) {
			return err
		}
	}
	var change spool.Change
	deferredTable.Delete(&change, deferredKey(n))
	if err := s.Spool.Commit(&change).Wait(ctx); err != nil {
		return err
	}
	s.deferred.mu.Lock()
	defer s.deferred.mu.Unlock()
	s.deferred.first++
	return nil
}
