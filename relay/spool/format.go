package spool

import (
	"fmt"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"

	"github.com/brinemesh/brine/internal/boltfile"
)

// Check refuses the spool in dir if a later release has written it, and changes
// nothing. It leaves any other trouble for [Open] to report.
func Check(dir string) error {
	s := &Spool{path: filepath.Join(dir, fileName)}
	var h head
	_ = s.guard(func() error { return readHead(s.path, &h) })
	if h.Version > formatVersion {
		return fmt.Errorf("%s is of version %d, and this release reads up to %d: upgrade Brine", s.path, h.Version, formatVersion)
	}
	return nil
}

func readHead(path string, h *head) error {
	if err := boltfile.Check(path); err != nil {
		return err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		if b, key := tx.Bucket([]byte(headTable)), []byte("head"); b != nil {
			return decode(key, b.Get(key), h)
		}
		return nil
	})
}
