package returners

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/automation/returners/sink"
	"github.com/brinemesh/brine/master/jobs"
)

const (
	firstRetry, lastRetry = 250 * time.Millisecond, 15 * time.Second
	writeLimit            = time.Minute
	// gather lets a batch fill, so that a busy log does not cost a raft entry for each event.
	gather = 100 * time.Millisecond
	// restAfter is how long the cursor may lag over events that are not wanted.
	restAfter = 5 * time.Second
)

// feed is the leader's way through the log for one returner.
type feed struct {
	*Service
	target
	sink       sink.Sink
	at, stored position
}

func (f *feed) run(ctx context.Context) {
	defer f.note(f.name, nil)
	var err error
	if f.sink, err = f.open(f.config.Plugins); err != nil {
		f.note(f.name, err)
		<-ctx.Done()
		return
	}
	defer f.sink.Close()
	f.stored = f.positions()[f.name]
	f.at = f.stored
	for pause := firstRetry; ctx.Err() == nil; {
		grown := f.config.Events.Grown()
		if err = f.catchUp(ctx); err == nil {
			pause, err = firstRetry, f.rest(ctx, grown)
		}
		if err != nil && ctx.Err() == nil {
			f.note(f.name, err)
			wake.Sleep(ctx, pause)
			pause = min(2*pause, lastRetry)
		}
	}
}

// rest waits for more events. If none come for a while, it stores the cursor.
func (f *feed) rest(ctx context.Context, grown <-chan struct{}) error {
	var idle <-chan time.Time
	if f.at != f.stored {
		idle = time.After(restAfter)
	}
	select {
	case <-grown:
		wake.Sleep(ctx, gather)
	case <-idle:
		return f.store(ctx)
	case <-ctx.Done():
	}
	return nil
}

func (f *feed) store(ctx context.Context) error {
	_, err := f.move.Submit(ctx, move{Name: f.name, From: f.at.Stream, To: f.at})
	if err == nil {
		f.stored = f.at
	}
	return err
}

// maxLag is how many unwanted events may pass before the cursor is stored, since retention waits for it.
const maxLag = 1000

func (f *feed) catchUp(ctx context.Context) error {
	for f.at.Cursor < f.config.Events.Last() {
		if trimmed := f.config.Events.Trimmed(); f.at.Cursor < trimmed {
			f.at.Cursor, f.at.Lost = trimmed, f.at.Lost+trimmed-f.at.Cursor
		}
		records, last, err := f.read(ctx)
		if err == nil && len(records) > 0 {
			err = f.write(ctx, records)
		}
		if err != nil {
			return err
		}
		if f.at.Cursor = last; len(records) > 0 || last-f.stored.Cursor > maxLag {
			if err := f.store(ctx); err != nil {
				return err
			}
		}
		f.note(f.name, nil)
	}
	return nil
}

func (f *feed) read(ctx context.Context) (records []sink.Record, last uint64, err error) {
	page, last, err := f.config.Events.Read(ctx, f.at.Cursor, func(tag string) bool { return f.wantsEvent(tag) || f.partOf(tag) != 0 })
	for _, e := range page {
		records = append(records, sink.Record{
			Cursor: e.Cursor, Tag: e.Tag, Time: e.Time, Node: e.Node, Data: pyjson.Strict(e.PackedData),
			AsEvent: f.wantsEvent(e.Tag), Part: f.partOf(e.Tag),
		})
	}
	return records, last, err
}

// partOf says what a tag tells of a job, if jobs are wanted.
func (t target) partOf(tag string) sink.Part {
	jid := jobs.JIDOf(tag)
	if !t.spec.Jobs || jid == "" {
		return 0
	}
	switch _, rest, _ := strings.Cut(tag, jid+"/"); {
	case rest == "new":
		return sink.Load
	case rest == "ret" || strings.HasPrefix(rest, "ret/"):
		return sink.Return
	}
	return 0
}

// write halves what is rejected until it has the records at fault, and passes over those.
func (f *feed) write(ctx context.Context, records []sink.Record) error {
	limited, cancel := context.WithTimeout(ctx, writeLimit)
	err := f.sink.Write(limited, sink.Batch{Stream: f.at.Stream + f.config.Generation, Master: f.master, Records: records})
	cancel()
	switch half := len(records) / 2; {
	case !errors.Is(err, sink.ErrRejected):
	case half == 0:
		f.config.Log.Warn("a returner passes over an event that it cannot take", "returner", f.name, "cursor", records[0].Cursor, "error", err)
		f.at.Lost, err = f.at.Lost+1, nil
	default:
		if err = f.write(ctx, records[:half]); err == nil {
			err = f.write(ctx, records[half:])
		}
	}
	if err == nil {
		f.at.Cursor = records[len(records)-1].Cursor
	}
	return err
}
