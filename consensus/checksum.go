package consensus

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/hashicorp/raft"
)

// bbolt checks nothing but its meta pages, so each entry of the log and each value of the state carries a CRC.

var errChecksum = errors.New("a value fails its checksum")

func appendSum(to, key, v []byte) []byte {
	return binary.BigEndian.AppendUint32(to, sumOf(key, v))
}

func sumOf(key, v []byte) uint32 { return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, v) }

func isSumOf(sum, key, v []byte) bool {
	return len(sum) == crc32.Size && binary.BigEndian.Uint32(sum) == sumOf(key, v)
}

func entryKey(e *raft.Log) []byte {
	key := binary.BigEndian.AppendUint64([]byte{byte(e.Type)}, e.Index)
	return binary.BigEndian.AppendUint64(key, e.Term)
}

// withSums copies entries, which raft shares among its goroutines, and gives each its checksum.
func withSums(entries []*raft.Log) []*raft.Log {
	summed := make([]*raft.Log, len(entries))
	for i, e := range entries {
		summed[i] = new(*e)
		summed[i].Extensions = appendSum(nil, entryKey(e), e.Data)
	}
	return summed
}

// checkEntry verifies an entry's checksum, if it has one, and takes it off.
func checkEntry(e *raft.Log) error {
	sum := e.Extensions
	if e.Extensions = nil; len(sum) > 0 && !isSumOf(sum, entryKey(e), e.Data) {
		return errChecksum
	}
	return nil
}

// checked gives a stored value without its checksum. Like bbolt, it panics at damage.
func (m mark) checked(key, stored []byte) []byte {
	if stored == nil || !m.Summed {
		return stored
	}
	end := max(len(stored)-crc32.Size, 0)
	if !isSumOf(stored[end:], key, stored[:end]) {
		panic(errChecksum)
	}
	return stored[:end]
}
