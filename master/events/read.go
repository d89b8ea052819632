package events

import (
	"context"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/client"
)

// Grown gives a channel that is closed when an event is next added. Take it before reading.
func (l *Log) Grown() <-chan struct{} { return l.grown.Next() }

// Read looks at some of the events after a cursor, and gives those whose tags are
// wanted, with the cursor of the last that it looked at. That is after itself if
// there are none. Unwanted events cost little.
func (l *Log) Read(ctx context.Context, after uint64, wanted func(tag string) bool) (page []client.Event, last uint64, err error) {
	var stored []Event
	l.group.View(func(tx *consensus.Tx) { stored, last, err = read(tx, after) })
	size := 0
	for _, e := range stored {
		if last++; !wanted(e.Tag) {
			continue
		}
		data, err := l.data(ctx, e)
		if err != nil {
			return nil, after, err
		}
		page = append(page, client.Event{Cursor: last, Tag: e.Tag, Time: e.Time.Std(), Node: e.Node, PackedData: data})
		if size += len(data); size > pageBytes {
			break
		}
	}
	return page, max(last, after), err
}

// Trimmed is the cursor of the last event that is past retention.
func (l *Log) Trimmed() (cursor uint64) {
	l.group.View(func(tx *consensus.Tx) {
		kept, _ := extent.Get(tx, "")
		cursor = kept.Trimmed
	})
	return cursor
}

// TimeAfter is when the first event after a cursor happened, or zero if there is none.
func (l *Log) TimeAfter(cursor uint64) (at time.Time) {
	l.group.View(func(tx *consensus.Tx) {
		for k, row := range rows.Scan(tx, "", key(cursor+1)) {
			at = row[uint64(len(row))-min(uint64(len(row)), cursorOf(k)-cursor)].Time.Std()
			return
		}
	})
	return at
}

// LastIn is [Log.Last] for a command.
func LastIn(tx *consensus.Tx) uint64 {
	kept, _ := extent.Get(tx, "")
	return kept.Last
}
