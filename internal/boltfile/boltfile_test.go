package boltfile_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/brinemesh/brine/internal/boltfile"
)

func TestCheck(t *testing.T) {
	const page = 8192
	path := filepath.Join(t.TempDir(), "file.db")
	if err := boltfile.Check(path); err != nil {
		t.Errorf("an absent file: %v", err)
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{PageSize: page})
	if err != nil {
		t.Fatal(err)
	}
	err = db.Update(func(tx *bbolt.Tx) error { _, err := tx.CreateBucket([]byte("b")); return err })
	sound, unread := os.ReadFile(path)
	if err := errors.Join(err, unread, db.Close()); err != nil {
		t.Fatal(err)
	}
	flipped := func(at int) []byte {
		data := bytes.Clone(sound)
		data[at] ^= 1
		return data
	}
	for i, c := range []struct {
		data []byte
		want string
	}{
		{sound, ""}, {nil, ""},
		{sound[:40], "cut short"}, {sound[:page], "cut short"}, {sound[:4*page], "cut short"},
		{flipped(25), "meta page 0"}, {flipped(page + 64), "meta page 1"}, {flipped(page + 79), "meta page 1"},
	} {
		if err := os.WriteFile(path, c.data, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := boltfile.Check(path); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("case %d: got %v, want %q", i, err, c.want)
		}
	}
}
