//go:build linux

package usage

import (
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/brinemesh/brine/testbed/stock"
)

// The work is done by a child of the group's leader, as Salt's is.
func TestGroupIsChargedForItsChildren(t *testing.T) {
	command := exec.Command("sh", "-c", `(held=$(head -c 20000000 /dev/zero | tr '\0' x); while :; do :; done) & wait`)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	g := Group(command.Process.Pid)
	defer func() { _, _ = syscall.Kill(-int(g), syscall.SIGKILL), command.Wait() }()
	stock.Await(t, "the child's time and memory show", func() bool { return g.CPU() > 500*time.Millisecond && g.Memory() > 19<<20 })
}
