// Package audit is the cluster's record of who did what, and what was refused.
// Each entry holds the hash of the one before, so a reader can tell whether any
// was changed or taken out.
//
// A change is recorded by [Append] in the raft entry that makes it. [Log.Record]
// is for refusals and reads, which have no entry of their own.
package audit

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
)

// Limits on the log.
const (
	// MaxBytes is about how much is kept. Beyond it the oldest entries go.
	MaxBytes = 1 << 30
	// MaxText is the length at which a text in an entry is cut.
	MaxText = 2048
)

const (
	rows  consensus.Table[row]  = "audit" // by seq
	heads consensus.Table[head] = "audit.head"

	rowOverhead = 200
)

// Actor is who acted, and when. A command carries it into raft.
type Actor struct {
	Time   sitewire.Time `cbor:"1,keyasint"`
	User   string        `cbor:"2,keyasint"`
	Key    string        `cbor:"3,keyasint,omitempty"`
	Origin string        `cbor:"4,keyasint,omitempty"`
}

// By gives the caller of ctx, acting now.
func By(ctx context.Context) Actor {
	c := caller.Of(ctx)
	return Actor{Time: sitewire.At(time.Now()), User: c.User, Key: c.Key, Origin: c.Origin}
}

// Entry is one thing done or refused. It must hold no secret.
type Entry struct {
	Actor
	Action  string            `cbor:"5,keyasint"`
	Object  string            `cbor:"6,keyasint,omitempty"`
	Refusal string            `cbor:"7,keyasint,omitempty"`
	Detail  map[string]string `cbor:"8,keyasint,omitempty"`
}

// Did makes an entry for an action such as "group.delete". detail is names and values in turn; empty values are left out.
func (a Actor) Did(action, object string, detail ...string) Entry {
	e := Entry{Actor: a, Action: action, Object: clip(object), Detail: map[string]string{}}
	for i := 0; i+1 < len(detail); i += 2 {
		if detail[i+1] != "" {
			e.Detail[detail[i]] = clip(detail[i+1])
		}
	}
	return e
}

// Refused marks an entry as something that was not allowed to happen.
func (e Entry) Refused(why error) Entry {
	e.Refusal = clip(why.Error())
	return e
}

// clip bounds a text, and makes it one that JSON carries unchanged.
func clip(text string) string {
	if len(text) > MaxText {
		text = text[:MaxText] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func (e Entry) size() int64 {
	n := rowOverhead + len(e.User) + len(e.Action) + len(e.Object) + len(e.Refusal)
	for name, text := range e.Detail {
		n += len(name) + len(text)
	}
	return int64(n)
}

type row struct {
	Entry
	Seq  uint64 `cbor:"20,keyasint"`
	Prev string `cbor:"21,keyasint,omitempty"`
	Hash string `cbor:"22,keyasint"`
}

func (r row) shown() client.AuditEntry {
	return client.AuditEntry{
		Seq: r.Seq, Time: r.Time.Std(), User: r.User, Key: r.Key, Origin: r.Origin,
		Action: r.Action, Object: r.Object, Refusal: r.Refusal, Detail: r.Detail, Prev: r.Prev, Hash: r.Hash,
	}
}

type head struct {
	Seq   uint64 `cbor:"1,keyasint"`
	Hash  string `cbor:"2,keyasint"`
	Bytes int64  `cbor:"3,keyasint"`
}

func key(seq uint64) string { return fmt.Sprintf("%016x", seq) }

// Append adds an entry as part of another command.
func Append(tx *consensus.Tx, e Entry) { appendWithin(tx, e, MaxBytes) }

func appendWithin(tx *consensus.Tx, e Entry, maxBytes int64) {
	last, _ := heads.Get(tx, "")
	e.User = clip(e.User)
	r := row{Entry: e, Seq: last.Seq + 1, Prev: last.Hash}
	r.Hash = r.shown().Sum()
	last = head{Seq: r.Seq, Hash: r.Hash, Bytes: last.Bytes + e.size()}
	if last.Bytes > maxBytes {
		for k, oldest := range rows.Scan(tx, "", "") {
			rows.Delete(tx, k)
			if last.Bytes -= oldest.size(); last.Bytes <= maxBytes {
				break
			}
		}
	}
	rows.Put(tx, key(r.Seq), r)
	heads.Put(tx, "", last)
}

// Log is the audit log on one master.
type Log struct {
	group  *consensus.Group
	log    *slog.Logger
	record consensus.Command[Entry, struct{}]
}

// Open defines the log's command.
func Open(group *consensus.Group, log *slog.Logger) *Log {
	return &Log{group: group, log: log, record: consensus.Define(group, "audit.record", func(tx *consensus.Tx, e Entry) (struct{}, error) {
		Append(tx, e)
		return struct{}{}, nil
	})}
}

// Record adds an entry that no change goes with.
func (l *Log) Record(ctx context.Context, e Entry) error {
	_, err := l.record.Submit(ctx, e)
	return err
}

// Refuse records that the caller of ctx was refused, even if they have left, and returns why.
func (l *Log) Refuse(ctx context.Context, why error, action, object string, detail ...string) error {
	e := By(ctx).Did(action, object, detail...).Refused(why)
	if err := l.Record(context.WithoutCancel(ctx), e); err != nil {
		l.log.Warn("a refusal is missing from the audit log", "user", e.User, "action", action, "object", e.Object, "refusal", e.Refusal, "error", err)
	}
	return why
}
