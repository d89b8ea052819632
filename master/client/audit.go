package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// AuditEntry is one line of the audit log.
type AuditEntry struct {
	Seq    uint64    `json:"seq"` // counts from 1, without gaps
	Time   time.Time `json:"time"`
	User   string    `json:"user"`
	Key    string    `json:"key,omitempty"` // the id of the API key, if one was used
	Origin string    `json:"origin,omitempty"`
	Action string    `json:"action"`           // such as job.submit or group.delete
	Object string    `json:"object,omitempty"` // what was acted on: a name or an id
	// Refusal says why the action did not happen, if it did not.
	Refusal string            `json:"refusal,omitempty"`
	Detail  map[string]string `json:"detail,omitempty"`
	Prev    string            `json:"prev"` // the hash of the entry before
	Hash    string            `json:"hash"`
}

// Sum computes what Hash must be: the SHA-256 of the other fields, each as its length, a colon and its text.
func (e AuditEntry) Sum() string {
	fields := []string{e.Prev, strconv.FormatUint(e.Seq, 10), strconv.FormatInt(e.Time.UnixMicro(), 10), e.User, e.Key, e.Origin, e.Action, e.Object, e.Refusal}
	for _, name := range slices.Sorted(maps.Keys(e.Detail)) {
		fields = append(fields, name, e.Detail[name])
	}
	var text []byte
	for _, field := range fields {
		text = append(append(strconv.AppendInt(text, int64(len(field)), 10), ':'), field...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// Follows checks that the entry is intact, and comes right after before, which is zero for the first one read.
func (e AuditEntry) Follows(before AuditEntry) error {
	switch {
	case e.Sum() != e.Hash:
		return fmt.Errorf("audit entry %d has been altered: its text does not give its hash", e.Seq)
	case before.Seq != 0 && e.Seq != before.Seq+1:
		return fmt.Errorf("audit entry %d comes after entry %d: those between are missing", e.Seq, before.Seq)
	case before.Seq != 0 && e.Prev != before.Hash:
		return fmt.Errorf("audit entry %d has been replaced: entry %d names another hash for it", before.Seq, e.Seq)
	}
	return nil
}

// AuditQuery picks entries. The zero one picks all.
type AuditQuery struct {
	User, Action, Object string // globs
	Refused              bool   // only refusals
	Since, Until         time.Time
	// Limit gives only that many of the newest, up to 10,000, and Before only those below a Seq.
	Limit  int
	Before uint64
}

// Audit yields entries of the audit log, oldest first.
func (c *Client) Audit(ctx context.Context, q AuditQuery) iter.Seq2[AuditEntry, error] {
	query := url.Values{
		"user": {q.User}, "action": {q.Action}, "object": {q.Object}, "refused": {strconv.FormatBool(q.Refused)},
		"limit": {strconv.Itoa(q.Limit)}, "before": {strconv.FormatUint(q.Before, 10)},
	}
	for name, at := range map[string]time.Time{"since": q.Since, "until": q.Until} {
		if !at.IsZero() {
			query.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	return stream[AuditEntry](ctx, c, "/audit?"+query.Encode())
}
