package jobs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
)

// A page of results ends at so many targets, or once it has read so many bytes.
const (
	resultsPerPage = 1000
	bytesPerPage   = 32 << 20
)

// A cursor is the part of the results that it lies in, and then the last id that was given.
const (
	amongTroubles = "t"
	amongRest     = "r"
)

// troubles lists the targets that ended badly, so that a page can begin with them whatever the job's size.
const troubles consensus.Table[struct{}] = "jobs.troubles" // by jid and id

func (s standing) troubled() bool {
	state := s.shown()
	return state != "" && state != sitewire.Succeeded && !state.Open()
}

func indexTrouble(tx *consensus.Tx, key string, old, next standing) {
	if next.troubled() {
		troubles.Put(tx, key, struct{}{})
	} else if old.troubled() {
		troubles.Delete(tx, key)
	}
}

// Results gives a job with a page of its targets, gathered by likeness. For a
// caller whom maySee refuses, the results are left out, and so is which of them are equal.
func (s *Store) Results(ctx context.Context, jid, after string, maySee func(owner, fun string) bool) (page client.ResultPage, err error) {
	if after == "" {
		after = amongTroubles
	} else if !strings.HasPrefix(after, amongTroubles) && !strings.HasPrefix(after, amongRest) {
		return page, apierr.Invalid("after must be the next of an earlier page, not %.40q", after)
	}
	if page.Job, err = s.Summary(ctx, jid); err != nil {
		return page, err
	}
	withheld := !maySee(page.Job.User, page.Job.Function)
	page.Groups = []client.ResultGroup{}
	places, read := map[string]int{}, 0
	for i, r := range s.troublesFirst(jid, after) {
		if i == resultsPerPage || read > bytesPerPage {
			page.Next = after
			break
		}
		t, err := s.present(ctx, r.row)
		if err != nil {
			return page, err
		}
		if after, read = r.cursor, read+len(t.PackedReturn); withheld {
			t.PackedReturn = nil
		}
		alike := likeness(t)
		if _, known := places[alike]; !known {
			places[alike] = len(page.Groups)
			page.Groups = append(page.Groups, client.ResultGroup{Likeness: alike, Sample: t})
		}
		group := &page.Groups[places[alike]]
		group.Nodes = append(group.Nodes, t.ID)
	}
	return page, nil
}

type placedRow struct {
	row
	cursor string
}

// troublesFirst gives the targets after a cursor: one more than a page holds, if there are so many.
func (s *Store) troublesFirst(jid, after string) (rows []placedRow) {
	add := func(part, key string, t target) (more bool) {
		rows = append(rows, placedRow{row{key[jidLength:], t}, part + key[jidLength:]})
		return len(rows) <= resultsPerPage
	}
	s.config.Group.View(func(tx *consensus.Tx) {
		from := jid + after[1:] + "\x00"
		if strings.HasPrefix(after, amongTroubles) {
			for key := range troubles.Scan(tx, jid, from) {
				if t, _ := targets.Get(tx, key); !add(amongTroubles, key, t) {
					return
				}
			}
			from = ""
		}
		for key, t := range targets.Scan(tx, jid, from) {
			if _, given := troubles.Get(tx, key); !given && !add(amongRest, key, t) {
				return
			}
		}
	})
	return rows
}

// likeness is the same for targets that stand alike.
func likeness(t client.Target) string {
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%s %d %t %q ", t.State, t.Retcode, t.Away, t.Reason) // a hash takes all
	sum.Write(untimed(t.PackedReturn))
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// untimed gives the result of a state run without what differs from one run to the next.
func untimed(result value.Packed) value.Packed {
	states, err := result.Map()
	if err != nil {
		return result
	}
	for _, item := range states.All() {
		if state, ok := item.(*value.Map); ok && state.Has("__run_num__") {
			state.Delete("start_time")
			state.Delete("duration")
		}
	}
	if packed, err := value.Pack(states); err == nil {
		return packed
	}
	return result
}
