package consensus

import (
	"fmt"
	"iter"

	"github.com/brinemesh/brine/internal/codec"
)

// Table is a bucket whose values are all a T, in CBOR. Declare one as a constant:
//
//	const jobs consensus.Table[Job] = "jobs"
//
// A T that cannot be encoded or decoded is a fault in the program, and panics.
type Table[T any] string

// Get gives a key's row, and whether there is one.
func (t Table[T]) Get(tx *Tx, key string) (row T, ok bool) {
	data := tx.peek(string(t), key)
	if data == nil {
		return row, false
	}
	return t.decode(key, data), true
}

// Put sets a key's row.
func (t Table[T]) Put(tx *Tx, key string, row T) {
	data, err := codec.Marshal(row)
	if err != nil {
		panic(fmt.Errorf("encode %q for table %s: %w", key, string(t), err))
	}
	tx.write(string(t), key, data)
}

// Delete removes a key, if it is there.
func (t Table[T]) Delete(tx *Tx, key string) { tx.Delete(string(t), key) }

// Scan is [Tx.Scan] for rows.
func (t Table[T]) Scan(tx *Tx, prefix, from string) iter.Seq2[string, T] {
	return t.decoded(tx.ascend(string(t), prefix, from))
}

// ScanBack is [Tx.ScanBack] for rows.
func (t Table[T]) ScanBack(tx *Tx, prefix, before string) iter.Seq2[string, T] {
	return t.decoded(tx.descend(string(t), prefix, before))
}

func (t Table[T]) decoded(rows iter.Seq2[string, []byte]) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		rows(func(key string, data []byte) bool { return yield(key, t.decode(key, data)) })
	}
}

func (t Table[T]) decode(key string, data []byte) (row T) {
	if err := codec.Unmarshal(data, &row); err != nil {
		panic(fmt.Errorf("decode %q in table %s: %w", key, string(t), err))
	}
	return row
}
