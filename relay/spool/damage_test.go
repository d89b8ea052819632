package spool_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/brinemesh/brine/relay/spool"
)

// A spool that quietly lacked its last commit would hand a job over again.
func TestDamageToAnySectorIsRefusedOrHarmless(t *testing.T) {
	const sector, records = 512, 300
	dir, note := t.TempDir(), strings.Repeat("x", 100)
	synctest.Test(t, func(t *testing.T) {
		session(t, dir, func(s *spool.Spool) {
			var first, last spool.Change
			for i := range records - 1 {
				notes.Put(&first, fmt.Sprintf("%060d", i), note)
			}
			notes.Put(&last, "last", note)
			<-s.Commit(&first)
			<-s.Commit(&last)
		})
	})
	path := filepath.Join(dir, "spool.db")
	sound, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	noise := rand.NewChaCha8([32]byte{})
	for at, used := 0, len(bytes.TrimRight(sound, "\x00")); at < used; at += sector {
		garbled := bytes.Clone(sound)
		noise.Read(garbled[at : at+sector])
		for _, data := range [][]byte{garbled, sound[:at+1]} {
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
			s, err := spool.Open(dir, 0, slog.New(slog.DiscardHandler))
			if errors.Is(err, spool.ErrDamaged) {
				continue
			} else if err != nil {
				t.Fatalf("damaged at %d: %v", at, err)
			}
			found := 0
			notes.Scan(s, "", func(_, text string) bool { found++; return text == note })
			if s.Close(); found != records {
				t.Errorf("damaged at %d, it opens with %d of %d records", at, found, records)
			}
		}
	}
}
