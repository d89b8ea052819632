//go:build unix

package scan

import (
	"os"
	"syscall"
	"testing"
)

func TestOnlyRegularFilesAreRead(t *testing.T) {
	s := newSite(t, Config{Envs: base("r")}, files{"r/plain": "text"})
	s.must(syscall.Mkfifo("r/pipe", 0o600), os.Symlink("/dev/zero", "r/endless"), os.Symlink("pipe", "r/link"))
	s.expect("base", files{"plain": "text"})
}
