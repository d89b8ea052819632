package events

import (
	"context"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
)

// trimRows bounds the work of one raft entry.
const trimRows = 2048

type limits struct {
	Before   sitewire.Time `cbor:"1,keyasint"`
	MaxBytes int64         `cbor:"2,keyasint"`
}

func (l limits) drop(kept span, row []Event) bool {
	return kept.Bytes > l.MaxBytes || row[len(row)-1].Time < l.Before
}

// Trim drops the oldest events while they are older than before, or the log is larger than maxBytes.
func (l *Log) Trim(ctx context.Context, before sitewire.Time, maxBytes int64) error {
	for bounds := (limits{before, maxBytes}); ; {
		due := false
		l.group.View(func(tx *consensus.Tx) {
			kept, _ := extent.Get(tx, "")
			for _, row := range rows.Scan(tx, "", "") {
				due = bounds.drop(kept, row)
				break
			}
		})
		if !due {
			return nil
		}
		if _, err := l.trim.Submit(ctx, bounds); err != nil {
			return err
		}
	}
}

func trim(tx *consensus.Tx, bounds limits) (dropped int, _ error) {
	kept, _ := extent.Get(tx, "")
	for k, row := range rows.Scan(tx, "", "") {
		if dropped == trimRows || !bounds.drop(kept, row) {
			break
		}
		for _, e := range row {
			kept.Bytes -= e.size()
		}
		kept.Trimmed = cursorOf(k)
		rows.Delete(tx, k)
		dropped++
	}
	extent.Put(tx, "", kept)
	return dropped, nil
}
