package consensus_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/consensus/internal/grouptest"
)

// A counter of this size has bytes that can be found in a file, and changed into those of another number.
const large, largeBytes, otherBytes = 0x51525354, "QRST", "QRSU"

// changedByte gives a stopped group in one of whose files a counter has changed.
func changedByte(t *testing.T, file string) *bank {
	t.Parallel()
	b := newBank(t, grouptest.Options{Size: 1})
	if _, err := b.submit(t.Context(), b.Node(b.Leader()), "a", large); err != nil {
		t.Fatal(err)
	}
	b.Stop(0)
	path := filepath.Join(b.Dir(0), file)
	data, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(data, []byte(largeBytes)) {
		t.Fatalf("the counter is not in %s: %v", file, err)
	}
	if err := os.WriteFile(path, bytes.ReplaceAll(data, []byte(largeBytes), []byte(otherBytes)), 0o600); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestAChangedByteInTheLogIsRefused(t *testing.T) {
	_, err := consensus.Open(consensus.Config{Dir: changedByte(t, "log.db").Dir(0), Name: "m0"})
	wantError(t, err, "log.db is damaged (a value fails its checksum)")
}

func TestAChangedByteInTheStateIsNeverUsedOrCopied(t *testing.T) {
	const want = "state.db is damaged (a value fails its checksum)"
	b := changedByte(t, "state.db")
	n := b.Start(0)
	b.Leader()
	copied, _, err := n.Export()
	if err == nil {
		_, err = io.Copy(io.Discard, copied)
	}
	wantError(t, err, want)
	if _, err := b.submit(t.Context(), n, "a", 1); !errors.Is(err, consensus.ErrUncertain) {
		t.Errorf("a command gave %v", err)
	}
	wantError(t, n.Wait(), want)
}

func TestAViewOfAChangedByteStopsTheMaster(t *testing.T) {
	const want = "state.db is damaged (a value fails its checksum)"
	b := changedByte(t, "state.db")
	n := b.Start(0)
	b.Leader()
	defer func() {
		wantError(t, fmt.Errorf("%v", recover()), want)
		wantError(t, n.Wait(), want)
	}()
	n.View(func(tx *consensus.Tx) {
		for key, sum := range counters.Scan(tx, "", "") {
			t.Errorf("%s was read as %x", key, sum)
		}
	})
}
