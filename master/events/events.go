// Package events is the cluster's event log. Events are appended inside the raft
// entry that causes them, so their order is raft's, and each has a cursor that a
// reader can resume from on any master. Start at [Log.Append] and [Log.Read].
package events

import (
	"context"
	"fmt"
	"iter"
	"strconv"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
)

const (
	// A row holds the events of one raft entry, under the cursor of its last.
	rows   consensus.Table[[]Event] = "events"
	extent consensus.Table[span]    = "events.extent"

	pageEvents = 512
	pageBytes  = 4 << 20
	rowEvents  = 256
)

// span says which events are kept.
type span struct {
	Trimmed uint64 `cbor:"1,keyasint"` // the cursor of the last one dropped
	Last    uint64 `cbor:"2,keyasint"`
	Bytes   int64  `cbor:"3,keyasint"`
}

// Event is an event as it is stored.
type Event struct {
	Tag  string        `cbor:"1,keyasint"`
	Time sitewire.Time `cbor:"2,keyasint"`
	Node string        `cbor:"3,keyasint,omitempty"` // the node that is proved to have sent it
	// Data is empty for an event that the log's [Describer] fills in when it is read.
	Data value.Packed `cbor:"4,keyasint,omitempty"`
}

func (e Event) size() int64 { return int64(len(e.Tag) + len(e.Node) + len(e.Data) + 16) }

// New makes an event whose data is a map of the given keys and values.
func New(tag string, at sitewire.Time, pairs ...any) Event {
	data, err := value.Pack(value.MapOf(pairs...))
	if err != nil {
		panic(err) // the callers pass plain values
	}
	return Event{Tag: tag, Time: at, Data: data}
}

// Describer gives the data of an event that was stored without any, because it
// would repeat another record. It gives nil if that record is gone.
type Describer func(ctx context.Context, e Event) (*value.Map, error)

// Log is the event log on one master.
type Log struct {
	// Describe must be set before the log is read.
	Describe Describer

	group *consensus.Group
	grown wake.Signal
	trim  consensus.Command[limits, int]
	fire  consensus.Command[[]Event, struct{}]
}

// Open defines the log's commands.
func Open(group *consensus.Group) *Log {
	l := &Log{group: group}
	l.trim = consensus.Define(group, "events.trim", trim)
	l.fire = consensus.Define(group, "events.fire", func(tx *consensus.Tx, events []Event) (struct{}, error) {
		l.Append(tx, events...)
		return struct{}{}, nil
	})
	group.OnLoad(func(*consensus.Tx) { l.grown.Fire() })
	return l
}

func key(cursor uint64) string { return fmt.Sprintf("%016x", cursor) }

func cursorOf(key string) uint64 {
	cursor, _ := strconv.ParseUint(key, 16, 64) // key wrote it
	return cursor
}

// Append adds events as part of another command.
func (l *Log) Append(tx *consensus.Tx, events ...Event) {
	if len(events) == 0 {
		return
	}
	kept, _ := extent.Get(tx, "")
	for len(events) > 0 {
		row := events[:min(len(events), rowEvents)]
		events = events[len(row):]
		for _, e := range row {
			kept.Last, kept.Bytes = kept.Last+1, kept.Bytes+e.size()
		}
		rows.Put(tx, key(kept.Last), row)
	}
	extent.Put(tx, "", kept)
	tx.After(l.grown.Fire)
}

// Fire adds events that no other change goes with.
func (l *Log) Fire(ctx context.Context, events ...Event) error {
	_, err := l.fire.Submit(ctx, events)
	return err
}

// Last is the cursor of the newest event.
func (l *Log) Last() (cursor uint64) {
	l.group.View(func(tx *consensus.Tx) {
		kept, _ := extent.Get(tx, "")
		cursor = kept.Last
	})
	return cursor
}

// Check reports whether the events after a cursor can be read.
func (l *Log) Check(after uint64) (err error) {
	l.group.View(func(tx *consensus.Tx) { _, _, err = read(tx, after) })
	return err
}

// Pages yields the events after a cursor, some at a time; 0 starts at the oldest
// one kept. With follow it then waits for more, until ctx ends.
func (l *Log) Pages(ctx context.Context, after uint64, follow bool) iter.Seq2[[]client.Event, error] {
	return func(yield func([]client.Event, error) bool) {
		for {
			grown := l.grown.Next()
			page, _, err := l.Read(ctx, after, func(string) bool { return true })
			if err != nil || len(page) > 0 {
				if !yield(page, err) || err != nil {
					return
				}
				after = page[len(page)-1].Cursor
				continue
			}
			if !follow {
				return
			}
			select {
			case <-grown:
			case <-ctx.Done():
				return
			}
		}
	}
}

// read gives the next events, and the cursor before the first.
func read(tx *consensus.Tx, after uint64) (events []Event, before uint64, err error) {
	switch kept, _ := extent.Get(tx, ""); {
	case after == 0:
		after = kept.Trimmed
	case after < kept.Trimmed:
		return nil, 0, apierr.Gap("events %d to %d are past retention: resume from %d, or from 0 for the oldest kept", after+1, kept.Trimmed, kept.Trimmed)
	case after > kept.Last:
		return nil, 0, apierr.Invalid("cursor %d is beyond the newest event, %d: resume from 0", after, kept.Last)
	}
	size := int64(0)
	for k, row := range rows.Scan(tx, "", key(after+1)) {
		unread := min(uint64(len(row)), cursorOf(k)-after)
		for _, e := range row[uint64(len(row))-unread:] {
			events, size = append(events, e), size+e.size()
		}
		if len(events) >= pageEvents || size > pageBytes {
			break
		}
	}
	return events, after, nil
}

// data gives an event's data with Salt's _stamp.
func (l *Log) data(ctx context.Context, e Event) (value.Packed, error) {
	data, err := e.Data.Map()
	if err != nil {
		return e.Data, nil // a node may send any value
	}
	if len(e.Data) == 0 && l.Describe != nil {
		described, err := l.Describe(ctx, e)
		if err != nil {
			return nil, err
		}
		data.Update(described)
	}
	data.Set("_stamp", e.Time.Std().Format("2006-01-02T15:04:05.000000"))
	return value.Pack(data)
}
