// Package need gives tests what they need from the machine: root, a release of
// Salt, a program, Brine's binaries, or a network of their own.
//
// Where something is missing, the test is skipped with a message that names it.
// With CI=true it fails instead, so that CI never passes by skipping.
package need

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing ends a test that lacks something: it skips, or fails in CI. A skip is
// also noted in the file $BRINE_TEST_SKIPS, since `go test` shows none without -v.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	what := fmt.Sprintf(format, args...)
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s needs %s", t.Name(), what)
	}
	if list := os.Getenv("BRINE_TEST_SKIPS"); list != "" {
		if err := appendLine(list, t.Name()+" needs "+what); err != nil {
			t.Fatal(err)
		}
	}
	t.Skipf("%s needs %s", t.Name(), what)
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

// Root needs the test to run as root.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Missing(t, "root; run `sudo make test`")
	}
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "the program %s; `make test` installs it when run as root", name)
	}
	return path
}

// Salt returns [SaltEnv] for a release.
func Salt(t testing.TB, release string) string {
	t.Helper()
	dir, err := SaltEnv(release)
	if err != nil {
		Missing(t, "Salt: %v", err)
	}
	return dir
}

// SaltEnv returns the folder of a release's virtual environment, such as "3008",
// whose bin/ holds python, salt-minion and the rest. The environments are in
// $SALT_ENVS, or else in ~/.cache/salt-envs.
func SaltEnv(release string) (string, error) {
	envs := os.Getenv("SALT_ENVS")
	if envs == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("set SALT_ENVS, since %w", err)
		}
		envs = filepath.Join(home, ".cache", "salt-envs")
	}
	dir := filepath.Join(envs, release)
	if _, err := os.Stat(filepath.Join(dir, "bin", "salt")); err != nil {
		return "", fmt.Errorf("release %s is not in %s; `make test` installs it", release, dir)
	}
	return filepath.Abs(dir)
}
