// Package boltfile finds the damage to a bbolt file that bbolt passes over.
package boltfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
)

// Where things lie in each of the two meta pages that a file begins with.
const (
	metaAt     = 16
	pageSizeAt = 24
	pagesAt    = 56
	checksumAt = 72
	metaEnd    = 80
)

// Check returns an error if either of a file's meta pages is damaged, or the
// file is shorter than they say. One that is absent or empty passes, and an
// error in reading is a [fs.PathError].
//
// bbolt takes a bad meta page for a torn write, and quietly goes back by one
// commit. But the meta lies within one sector, so no crash tears it, and that
// commit was synced and may have been acknowledged.
func Check(path string) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	errShort, order := errors.New("it is cut short"), binary.NativeEndian
	var pageSize int64
	for page := range int64(2) {
		var meta [metaEnd]byte
		if _, err := f.ReadAt(meta[:], page*pageSize); errors.Is(err, io.EOF) {
			return errShort
		} else if err != nil {
			return err
		}
		sum := fnv.New64a()
		if sum.Write(meta[metaAt:checksumAt]); sum.Sum64() != order.Uint64(meta[checksumAt:]) {
			return fmt.Errorf("meta page %d fails its checksum", page)
		}
		pageSize = int64(order.Uint32(meta[pageSizeAt:]))
		if uint64(info.Size()) < order.Uint64(meta[pagesAt:])*uint64(pageSize) {
			return errShort
		}
	}
	return nil
}
