// Package banks keeps the values of the runner cache.store in raft, so that every
// master has them. As in Salt, a bank is a path, and holds keys and further banks.
package banks

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
)

// Limits, in bytes. MaxTotal counts names too, and a little for each key.
const (
	MaxName  = 512
	MaxValue = 256 << 10
	MaxTotal = 16 << 20

	perKey = 64
)

const (
	values consensus.Table[value.Packed] = "banks" // by bank, a slash, a NUL and the key
	usage  consensus.Table[int]          = "banks.usage"
)

// Store holds the banks. It is safe for concurrent use.
type Store struct {
	group  *consensus.Group
	change consensus.Command[change, bool]
}

// New adds the banks to a group that has yet to run.
func New(group *consensus.Group) *Store {
	return &Store{group: group, change: consensus.Define(group, "banks.change", apply)}
}

// change stores a value. Without one it drops the key or, without that too, the bank.
type change struct {
	Bank  string       `cbor:"1,keyasint"`
	Key   string       `cbor:"2,keyasint,omitempty"`
	Value value.Packed `cbor:"3,keyasint,omitempty"`
}

func prefixOf(bank string) string { return strings.Trim(bank, "/") + "/" }

func rowOf(bank, key string) string { return prefixOf(bank) + "\x00" + key }

func cost(row string, v value.Packed) int { return len(row) + len(v) + perKey }

func checkNames(names ...string) error {
	for _, name := range names {
		if strings.Trim(name, "/") == "" || len(name) > MaxName || strings.ContainsRune(name, 0) {
			return apierr.Invalid("%.40q cannot name a bank or a key: give 1 to %d bytes of text", name, MaxName)
		}
	}
	return nil
}

// Put stores a value.
func (s *Store) Put(ctx context.Context, bank, key string, v any) error {
	if err := checkNames(bank, key); err != nil {
		return err
	}
	packed, err := value.Pack(v)
	if err != nil {
		return err
	} else if len(packed) > MaxValue {
		return apierr.Invalid("the value has %d bytes, and the limit is %d", len(packed), MaxValue)
	}
	_, err = s.change.Submit(ctx, change{bank, key, packed})
	return err
}

// Get gives a value, or nil.
func (s *Store) Get(bank, key string) (v value.Packed) {
	s.group.View(func(tx *consensus.Tx) { v, _ = values.Get(tx, rowOf(bank, key)) })
	return v
}

// List gives the sorted names of the keys and banks in a bank.
func (s *Store) List(bank string) (names []string) {
	prefix := prefixOf(bank)
	s.group.View(func(tx *consensus.Tx) {
		for row := range values.Scan(tx, prefix, "") {
			name, isKey := strings.CutPrefix(row[len(prefix):], "\x00")
			if !isKey {
				name, _, _ = strings.Cut(name, "/")
			}
			names = append(names, name)
		}
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// Delete drops a key, and reports whether it was there.
func (s *Store) Delete(ctx context.Context, bank, key string) (bool, error) {
	if err := checkNames(bank, key); err != nil {
		return false, err
	}
	return s.change.Submit(ctx, change{Bank: bank, Key: key})
}

// Flush drops a bank with the banks in it, and reports whether they held anything.
func (s *Store) Flush(ctx context.Context, bank string) (bool, error) {
	if err := checkNames(bank); err != nil {
		return false, err
	}
	return s.change.Submit(ctx, change{Bank: bank})
}

func apply(tx *consensus.Tx, in change) (found bool, _ error) {
	old, row := map[string]value.Packed{}, rowOf(in.Bank, in.Key)
	if in.Key == "" {
		old = maps.Collect(values.Scan(tx, prefixOf(in.Bank), ""))
	} else if v, ok := values.Get(tx, row); ok {
		old[row] = v
	}
	used, _ := usage.Get(tx, "")
	for row, v := range old {
		used -= cost(row, v)
	}
	if len(in.Value) == 0 {
		for _, row := range slices.Sorted(maps.Keys(old)) {
			values.Delete(tx, row)
		}
	} else if used += cost(row, in.Value); used > MaxTotal {
		return false, apierr.Invalid("the banks would hold more than %d MiB: make room with cache.flush", MaxTotal>>20)
	} else {
		values.Put(tx, row, in.Value)
	}
	usage.Put(tx, "", used)
	return len(old) > 0, nil
}
