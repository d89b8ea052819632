package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/datadir"
)

const folderKind = "agent"

// Check refuses a folder that a later release has written to, and changes nothing.
// It leaves damage for [Open] to deal with.
func Check(path string) error {
	if err := datadir.Check(path, folderKind); err != nil {
		return err
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		name := filepath.Join(path, entry.Name())
		if found, known := versionOf(name); found > known {
			return fmt.Errorf("%s is of version %d, and this release reads up to %d: upgrade Brine", name, found, known)
		}
	}
	return nil
}

// versionOf gives a file's version, or 0 if it cannot tell, and the newest of its kind.
func versionOf(name string) (found, known int) {
	switch {
	case filepath.Base(name) == begunName:
		text, _ := os.ReadFile(name)
		_, _ = fmt.Sscanf(string(text), begunHeader, &found)
		return found, begunVersion
	case strings.HasSuffix(name, resultSuffix):
		if data, _ := os.ReadFile(name); intact(data) {
			return int(data[0]), resultVersion
		}
	}
	return 0, 0
}
