package sim

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The leak would outlast the test, so it gets a process of its own.
func TestAGoroutineThatOutlivesAWorldFailsTheTest(t *testing.T) {
	if os.Getenv("BRINE_SIM_LEAK") != "" {
		Run(t, 0, func(*World) { go func() { <-make(chan int) }() })
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "BRINE_SIM_LEAK=1")
	if out, err := child.CombinedOutput(); err == nil || !strings.Contains(string(out), "blocked goroutines remain") {
		t.Errorf("%v\n%s", err, out)
	}
}
