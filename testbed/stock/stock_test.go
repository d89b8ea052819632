//go:build unix

package stock_test

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/testbed/stock"
)

func TestKillEndsADaemonsChildrenToo(t *testing.T) {
	root := stock.NewRoot(t)
	if err := syscall.Mkfifo(root.Join("held"), 0o600); err != nil {
		t.Fatal(err)
	}
	daemon := root.Run(t, stock.Tool{"sh", "-c", `echo "$2"; sleep 3600 >"$3" & wait`, "sh"}, root.Join("held"))
	held, err := os.Open(root.Join("held"))
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	daemon.Kill()
	if _, err := io.ReadAll(held); err != nil { // ends only when the child does
		t.Fatal(err)
	}
	if got := strings.TrimSpace(daemon.Output()); got != root.Join("etc") {
		t.Errorf("the daemon was given the config folder %q", got)
	}
}
