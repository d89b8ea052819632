package need

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Binaries returns the folder that holds brine and brine-agent: $BRINE_BIN if
// that is set, or else .cache/testbin in the repository, which it brings up to
// date once in each test process.
func Binaries(t testing.TB) string {
	t.Helper()
	dir, err := binaries()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Repository returns the folder that holds go.mod.
func Repository(t testing.TB) string {
	t.Helper()
	dir, err := repository()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

var repository = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find go.mod: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
})

var binaries = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("BRINE_BIN"); dir != "" {
		return filepath.Abs(dir)
	}
	root, err := repository()
	if err != nil {
		return "", err
	}
	// The go command replaces a binary only if it is stale, and by renaming.
	dir := filepath.Join(root, ".cache", "testbin")
	build := exec.Command("go", "build", "-o", dir+string(filepath.Separator), "./cmd/...")
	build.Dir = root
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the programs in cmd/: %w\n%s", err, out)
	}
	return dir, nil
})
