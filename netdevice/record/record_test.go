package record_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/netdevice/record"
	"github.com/brinemesh/brine/testbed/memdevice"
)

func TestARecordOfALaterReleaseIsRefused(t *testing.T) {
	store := new(memdevice.Store)
	if err := (&record.Record{Format: 2}).Save(t.Context(), store, nil); err != nil {
		t.Fatal(err)
	}
	if _, err := record.Load(t.Context(), store); err == nil || !strings.Contains(err.Error(), "upgrade the relay") {
		t.Errorf("got %v", err)
	}
}

func TestTheLimitIsOnTheCompressedText(t *testing.T) {
	long := strings.Repeat("interface e0\n", sitewire.MaxDeviceConfig)
	if text, err := record.Squeeze(long); err != nil || !record.Holds(text, long) || record.Holds(text, long[1:]) {
		t.Errorf("a long text gave %v", err)
	}
	noise := make([]byte, sitewire.MaxDeviceConfig+1)
	rand.NewChaCha8([32]byte{}).Read(noise)
	if _, err := record.Squeeze(string(noise)); err == nil || !strings.Contains(err.Error(), "cannot be kept") {
		t.Errorf("noise gave %v", err)
	}
}
