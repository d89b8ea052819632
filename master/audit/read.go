package audit

import (
	"context"
	"iter"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
)

// MaxLast is the most entries that a query may take from the end.
const MaxLast = 10_000

// pageRows is how many rows are looked at in one view of the state.
const pageRows = 512

// Read sends the entries that a query picks, oldest first, some at a time.
func (l *Log) Read(ctx context.Context, q client.AuditQuery, send func([]client.AuditEntry) error) error {
	if q.Limit < 0 || q.Limit > MaxLast {
		return apierr.Invalid("limit must be 1 to %d, not %d: leave it out to read the whole log", MaxLast, q.Limit)
	}
	if q.Limit == 0 {
		for page := range l.pages(ctx, q, "", func(tx *consensus.Tx, seen string) iter.Seq2[string, row] { return rows.Scan(tx, "", seen+"\x00") }) {
			if err := send(page); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	var newest []client.AuditEntry
	start := ""
	if q.Before > 0 {
		start = key(q.Before)
	}
	for page := range l.pages(ctx, q, start, func(tx *consensus.Tx, seen string) iter.Seq2[string, row] { return rows.ScanBack(tx, "", seen) }) {
		if newest = append(newest, page...); len(newest) >= q.Limit {
			newest = newest[:q.Limit]
			break
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	slices.Reverse(newest)
	return send(newest)
}

// pages walks the log with scan, which gives the rows beyond the key last seen.
func (l *Log) pages(ctx context.Context, q client.AuditQuery, seen string, scan func(*consensus.Tx, string) iter.Seq2[string, row]) iter.Seq[[]client.AuditEntry] {
	return func(yield func([]client.AuditEntry) bool) {
		for ctx.Err() == nil {
			var page []client.AuditEntry
			looked := 0
			l.group.View(func(tx *consensus.Tx) {
				for k, r := range scan(tx, seen) {
					page, seen = append(page, r.shown()), k
					if looked++; looked == pageRows {
						break
					}
				}
			})
			page = slices.DeleteFunc(page, func(e client.AuditEntry) bool { return !picks(q, e) })
			if !yield(page) || looked < pageRows {
				return
			}
		}
	}
}

func picks(q client.AuditQuery, e client.AuditEntry) bool {
	like := func(pattern, text string) bool { return pattern == "" || glob.Match(pattern, text) }
	return like(q.User, e.User) && like(q.Action, e.Action) && like(q.Object, e.Object) && (!q.Refused || e.Refusal != "") &&
		!e.Time.Before(q.Since) && (q.Until.IsZero() || e.Time.Before(q.Until)) && (q.Before == 0 || e.Seq < q.Before)
}
