package spool

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/fxamacker/cbor/v2"
	"go.etcd.io/bbolt"
)

// Table is a named set of records of one type. Reads see what is on disk.
type Table[T any] string

// Put adds a write to c.
func (t Table[T]) Put(c *Change, key string, v T) {
	c.writes = append(c.writes, write{string(t), key, encode(v)})
}

// Delete adds a removal to c.
func (t Table[T]) Delete(c *Change, key string) {
	c.writes = append(c.writes, write{table: string(t), key: key})
}

// Get returns a record, and whether there is a sound one.
func (t Table[T]) Get(s *Spool, key string) (v T, ok bool) {
	t.Scan(s, key, func(found string, record T) bool {
		if ok = found == key; ok {
			v = record
		}
		return false
	})
	return v, ok
}

// Scan visits the records whose keys begin with prefix, in order, until visit
// returns false. It must not wait for a commit.
func (t Table[T]) Scan(s *Spool, prefix string, visit func(key string, v T) bool) {
	err := s.scan(string(t), []byte(prefix), func(key, record []byte) (bool, error) {
		if !bytes.HasPrefix(key, []byte(prefix)) {
			return false, nil
		}
		var v T
		if err := decode(key, record, &v); err != nil {
			return false, err
		}
		return visit(string(key), v), nil
	})
	if err != nil {
		s.log.Error("cannot read the spool", "table", string(t), "error", err)
	}
}

func (s *Spool) scan(table string, from []byte, visit func(key, record []byte) (more bool, err error)) error {
	return s.guard(func() error {
		return s.db.View(func(tx *bbolt.Tx) error {
			b := tx.Bucket([]byte(table))
			if b == nil {
				return nil
			}
			c := b.Cursor()
			for key, record := c.Seek(from); key != nil; key, record = c.Next() {
				if more, err := visit(key, record); err != nil {
					return s.damaged(err)
				} else if !more {
					break
				}
			}
			return nil
		})
	})
}

func encode(v any) []byte {
	data, err := cbor.Marshal(v)
	if err != nil {
		panic(err) // records are plain structs
	}
	return data
}

func decode(key, record []byte, v any) error {
	data, err := unwrap(key, record)
	if err != nil {
		return err
	}
	return cbor.Unmarshal(data, v)
}

// A record is CBOR and then a CRC-32 of its key and that CBOR, since bbolt
// checks only its own header.
func wrap(key, data []byte) []byte {
	return binary.BigEndian.AppendUint32(data[:len(data):len(data)], checksum(key, data))
}

func unwrap(key, record []byte) ([]byte, error) {
	n := len(record) - crc32.Size
	if n < 0 || binary.BigEndian.Uint32(record[n:]) != checksum(key, record[:n]) {
		return nil, fmt.Errorf("record %.60q fails its checksum", key)
	}
	return record[:n], nil
}

func checksum(key, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, data)
}
