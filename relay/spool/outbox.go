package spool

import (
	"encoding/binary"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
)

// A batch ends at whichever of these it reaches first.
const (
	batchReports = 1024
	batchBytes   = 128 << 10
)

type span struct{ first, last uint64 }

func reportKey(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

// Position says how far the spool on disk has come.
func (s *Spool) Position() (sitewire.Position, error) {
	s.mu.Lock()
	p := sitewire.Position{Incarnation: s.head.Incarnation, Order: s.head.Order, Acked: s.head.Report, Report: s.head.Report}
	s.mu.Unlock()
	err := s.scan(outbox, reportKey(0), func(key, _ []byte) (bool, error) {
		p.Acked = min(p.Acked, binary.BigEndian.Uint64(key)-1)
		return false, nil
	})
	return p, err
}

// OutboxExceeds reports whether the outbox holds more than that many bytes.
func (s *Spool) OutboxExceeds(bytes int) bool {
	_ = s.scan(outbox, reportKey(0), func(_, record []byte) (bool, error) { // Read meets any error again
		bytes -= len(record)
		return bytes >= 0, nil
	})
	return bytes < 0
}

// Read returns a batch of the first reports numbered from first to last that
// the outbox still holds. It is empty if there are none.
func (s *Spool) Read(first, last uint64) (sitewire.Batch, error) {
	s.mu.Lock()
	batch := sitewire.Batch{Incarnation: s.head.Incarnation, Order: s.head.Order}
	// bbolt shows a commit a moment before its sync has ended.
	last = min(last, s.head.Report)
	s.mu.Unlock()
	size := 0
	err := s.scan(outbox, reportKey(first), func(key, record []byte) (bool, error) {
		seq := binary.BigEndian.Uint64(key)
		if len(batch.Reports) == 0 {
			batch.First = seq
		}
		if seq > last || seq != batch.First+uint64(len(batch.Reports)) {
			return false, nil
		}
		var report sitewire.Report
		err := decode(key, record, &report)
		batch.Reports = append(batch.Reports, report)
		size += len(record)
		return len(batch.Reports) < batchReports && size < batchBytes, err
	})
	return batch, err
}

// Ack drops the reports from first to last, which the masters now hold.
func (s *Spool) Ack(first, last uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.acked = append(s.acked, span{first, last}); !s.trimming {
		s.trimming = true
		time.AfterFunc(trimEvery, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.trimming = false
			s.nudge()
		})
	}
}
