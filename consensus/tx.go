package consensus

import (
	"bytes"
	"fmt"
	"iter"

	"go.etcd.io/bbolt"
)

// Every bucket holds two guard keys, and the user's keys lie between them, behind
// keyMark. That allows the empty key, and lets a cursor tell the start of a bucket
// from a page that this transaction has emptied: bbolt's Prev gives nil for both.
const (
	firstGuard = "!"
	keyMark    = "."
	lastGuard  = "~"
)

// Tx is the state, as a command or a view sees it: named buckets of ordered keys.
// It is valid only during the call that it was passed to. Keys are at most 32,767
// bytes. Values are copied both ways, and a scan may go on across writes.
type Tx struct {
	store    *store
	index    uint64
	writable bool
	after    []func()
}

// Index is the log index of the entry being applied, or in a view, of the last one applied.
func (tx *Tx) Index() uint64 { return tx.index }

// After has fn run once the entry has been applied: in log order, on every master,
// outside the state's lock, and before Submit returns. fn may View, but must not
// Submit or wait. It does not run for entries that a master receives as a snapshot.
func (tx *Tx) After(fn func()) {
	tx.mustWrite()
	tx.after = append(tx.after, fn)
}

// Get gives a key's value, or nil if it has none.
func (tx *Tx) Get(bucket, key string) []byte { return bytes.Clone(tx.peek(bucket, key)) }

func (tx *Tx) peek(bucket, key string) []byte {
	if b := tx.store.bucket(bucket); b != nil {
		marked := []byte(keyMark + key)
		return tx.store.saved.checked(marked, b.Get(marked))
	}
	return nil
}

// Put sets a key's value.
func (tx *Tx) Put(bucket, key string, v []byte) { tx.write(bucket, key, append([]byte{}, v...)) }

// Delete removes a key, if it is there.
func (tx *Tx) Delete(bucket, key string) { tx.write(bucket, key, nil) }

func (tx *Tx) write(bucket, key string, v []byte) {
	tx.mustWrite()
	c := change{bucket: bucket, key: []byte(keyMark + key), value: v}
	if v != nil && tx.store.saved.Summed {
		c.value = appendSum(v, c.key, v)
	}
	if err := tx.store.write(c); err != nil {
		panic(fmt.Errorf("write to %q: %w", bucket, err))
	}
}

func (tx *Tx) mustWrite() {
	if !tx.writable {
		panic("consensus: only a command may change the state")
	}
}

// Scan yields the keys that begin with prefix, ascending from the key from ("" for the first).
func (tx *Tx) Scan(bucket, prefix, from string) iter.Seq2[string, []byte] {
	return copied(tx.ascend(bucket, prefix, from))
}

// ScanBack yields the keys that begin with prefix and sort below before ("" for all), descending.
func (tx *Tx) ScanBack(bucket, prefix, before string) iter.Seq2[string, []byte] {
	return copied(tx.descend(bucket, prefix, before))
}

func copied(rows iter.Seq2[string, []byte]) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		rows(func(key string, v []byte) bool { return yield(key, bytes.Clone(v)) })
	}
}

func (tx *Tx) ascend(bucket, prefix, from string) iter.Seq2[string, []byte] {
	seek := func(c *bbolt.Cursor, past []byte) ([]byte, []byte) {
		if past == nil {
			return c.Seek([]byte(keyMark + max(prefix, from)))
		}
		return c.Seek(append(past, 0))
	}
	return tx.walk(bucket, prefix, seek, (*bbolt.Cursor).Next)
}

func (tx *Tx) descend(bucket, prefix, before string) iter.Seq2[string, []byte] {
	step := func(c *bbolt.Cursor) (k, v []byte) {
		for k == nil { // ends at firstGuard, at the latest
			k, v = c.Prev()
		}
		return k, v
	}
	seek := func(c *bbolt.Cursor, past []byte) ([]byte, []byte) {
		if past == nil {
			past = successor(keyMark + prefix)
			if before != "" && keyMark+before < string(past) {
				past = []byte(keyMark + before)
			}
		}
		c.Seek(past)
		return step(c)
	}
	return tx.walk(bucket, prefix, seek, step)
}

// successor is the lowest key above all that begin with prefix, which begins with keyMark.
func successor(prefix string) []byte {
	key := []byte(prefix)
	for key[len(key)-1] == 0xff {
		key = key[:len(key)-1]
	}
	key[len(key)-1]++
	return key
}

// walk moves a cursor with step, and after a write, which spoils it, finds its place again with seek.
func (tx *Tx) walk(bucket, prefix string, seek func(c *bbolt.Cursor, past []byte) (k, v []byte), step func(*bbolt.Cursor) (k, v []byte)) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		b := tx.store.bucket(bucket)
		if b == nil {
			return
		}
		cursor, marked := b.Cursor(), []byte(keyMark+prefix)
		for k, v := seek(cursor, nil); bytes.HasPrefix(k, marked); {
			key, writes := string(k[len(keyMark):]), len(tx.store.changes)
			if !yield(key, tx.store.saved.checked(k, v)) {
				return
			}
			if writes == len(tx.store.changes) {
				k, v = step(cursor)
			} else {
				k, v = seek(cursor, []byte(keyMark+key))
			}
		}
	}
}
