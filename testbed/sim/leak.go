package sim

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
)

// leftByRaft matches what raft cannot end when it shuts down: the wait for a command
// that is under way, and the two goroutines of a hand-over of leadership.
var leftByRaft = regexp.MustCompile(`raft\.\(\*deferError\)\.Error|created by \S+raft\.\(\*Raft\)\.leaderLoop `)

// excuseRaft is deferred around a bubble, which panics if goroutines outlive it.
// Any that is not [leftByRaft] still fails the test.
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
		if strings.Contains(stack, "synctest bubble") && !leftByRaft.MatchString(stack) {
			panic(cause)
		}
	}
}
