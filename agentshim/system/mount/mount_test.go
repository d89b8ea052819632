package mount

import (
	"os"
	"testing"
)

func TestEntriesOfFstab(t *testing.T) {
	table := t.TempDir() + "/fstab"
	for _, step := range []struct {
		entry
		standing string
	}{
		{entry{"/dev/a", "/mnt/a b", "ext4", "ro,nodev", 0, 2}, "new"},
		{entry{"/dev/a", "/mnt/a b", "ext4", "nodev,ro", 0, 2}, "present"},
		{entry{"/swap1", "none", "swap", "defaults", 0, 0}, "new"},
		{entry{"/swap2", "none", "swap", "defaults", 0, 0}, "new"},
		{entry{"/dev/b", "/mnt/a b", "xfs", "rw", 0, 0}, "change"},
	} {
		if got, err := step.entry.standing(table); got != step.standing || err != nil || step.store(table) != nil {
			t.Fatalf("%v: got %s, %v", step, got, err)
		}
	}
	want := "/dev/b\t\t/mnt/a\\040b\txfs\trw\t0 0\n/swap1\t\tnone\tswap\tdefaults\t0 0\n/swap2\t\tnone\tswap\tdefaults\t0 0\n"
	if got, _ := os.ReadFile(table); string(got) != want {
		t.Errorf("got %q", got)
	}
	for _, bad := range []entry{{"/dev/a", "/mnt\n/b", "ext4", "rw", 0, 0}, {"/dev/a", "/mnt", "ext4", "rw ro", 0, 0}, {"-a", "/mnt", "ext4", "rw", 0, 0}} {
		if bad.check() == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
