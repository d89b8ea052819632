package idle

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// span is a range of addresses.
type span struct{ start, end uintptr }

// releaseProgram unmaps the pages of the program's code and constants. Most were
// needed once, to start or to sign in. They stay in the kernel's cache for as
// long as it has room, and come back from there when they are next touched.
func releaseProgram() {
	path, _ := os.Readlink("/proc/self/exe") // without /proc, nothing is released
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, s := range cleanSpans(string(smaps), path) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, s.start, s.end-s.start, unix.MADV_DONTNEED) // it is only advice
	}
}

// cleanSpans finds the mappings of a file that cannot be written to, and never
// were, as by a loader's relocations or a debugger. Only those can be read anew.
func cleanSpans(smaps, path string) (clean []span) {
	var current span
	candidate := false
	for line := range strings.Lines(smaps) {
		key, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case !strings.HasSuffix(key, ":"):
			var access string
			_, err := fmt.Sscanf(line, "%x-%x %s", &current.start, &current.end, &access)
			candidate = err == nil && !strings.Contains(access, "w") && strings.HasSuffix(rest, " "+path)
		case !candidate:
		case key == "Anonymous:":
			candidate = strings.TrimSpace(rest) == "0 kB"
		case key == "Swap:" && strings.TrimSpace(rest) == "0 kB":
			clean = append(clean, current)
		}
	}
	return clean
}
