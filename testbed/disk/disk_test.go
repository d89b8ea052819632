//go:build linux

package disk_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/testbed/disk"
	"github.com/brinemesh/brine/testbed/must"
)

func TestOnlyPowerLossDropsWhatWasNotSynced(t *testing.T) {
	d := disk.New(t)
	path := filepath.Join(d.Path(), "file")
	for _, c := range []struct {
		end  func() error
		want string
	}{{d.CutPower, "synced"}, {d.Stop, "loose!"}} {
		must.Do(t, datadir.WriteFile(path, []byte("synced"), 0o600))
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		must.Do(t, err)
		_, err = f.WriteString("loose!")
		must.Do(t, errors.Join(err, c.end(), d.Restart()))
		if _, err := f.WriteAt([]byte("late"), 0); err == nil {
			t.Error("a file that was open can still be written")
		}
		f.Close()
		if got, err := os.ReadFile(path); string(got) != c.want {
			t.Errorf("the file holds %q (%v), want %q", got, err, c.want)
		}
	}
}

func TestAFullDiskRefusesWritesUntilItIsFreed(t *testing.T) {
	d := disk.New(t)
	write := func() error { return datadir.WriteFile(filepath.Join(d.Path(), "file"), make([]byte, 64<<10), 0o600) }
	must.Do(t, errors.Join(d.Fill(), d.Fill()))
	if err := write(); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a write gave %v", err)
	}
	must.Do(t, errors.Join(d.Free(), write()))
}
