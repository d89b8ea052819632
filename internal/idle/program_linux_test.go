package idle

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"
)

func TestOnlyUntouchedPagesOfTheProgramAreReleased(t *testing.T) {
	smaps := ""
	for i, m := range [][4]string{
		{"r-xp", "/opt/my agent", "0", "0"},
		{"r--p", "/opt/my agent", "8", "0"}, // relocated
		{"r--p", "/opt/my agent", "0", "8"}, // relocated, and swapped out
		{"rw-p", "/opt/my agent", "0", "0"},
		{"r--s", "/var/state.db", "0", "0"},
		{"r--p", "/opt/my agent", "0", "0"},
	} {
		smaps += fmt.Sprintf("%x-%x %s 00000000 fe:00 77    %s\nRss:   8 kB\nAnonymous:   %s kB\nSwap:   %s kB\nVmFlags: rd\n", i<<12, (i+1)<<12, m[0], m[1], m[2], m[3])
	}
	if got, want := cleanSpans(smaps, "/opt/my agent"), []span{{0, 0x1000}, {0x5000, 0x6000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestTheRunningProgramIsFoundAndSurvivesItsRelease(t *testing.T) {
	releaseProgram()
	path, _ := os.Readlink("/proc/self/exe")
	smaps, _ := os.ReadFile("/proc/self/smaps")
	code := reflect.ValueOf(releaseProgram).Pointer()
	if !slices.ContainsFunc(cleanSpans(string(smaps), path), func(s span) bool { return s.start <= code && code < s.end }) {
		t.Errorf("no clean mapping of %s holds %x:\n%s", path, code, smaps)
	}
}
