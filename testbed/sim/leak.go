package sim

import (
	"fmt"
	"runtime"
	"strings"
)

// excuseRaft is deferred around a bubble, which panics if goroutines outlive it.
// Raft never answers a command that is under way when it shuts down, and has no
// way to stop waiting for one. Any other goroutine that is left still fails the test.
func excuseRaft() {
	cause := recover()
	if cause == nil {
		return
	}
	if !strings.Contains(fmt.Sprint(cause), "blocked goroutines remain") {
		panic(cause)
	}
	stacks := make([]byte, 16<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if strings.Contains(stack, "synctest bubble") && !strings.Contains(stack, "raft.(*deferError).Error") {
			panic(cause)
		}
	}
}
