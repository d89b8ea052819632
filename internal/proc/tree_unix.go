//go:build unix

package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// killTree ends a command's process group and, on Linux, the descendants that
// have left it, as those of timeout, su and setsid do.
func killTree(p *os.Process) {
	for _, pid := range append(descendants(p.Pid), -p.Pid) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // fails only if it has ended
	}
}

// descendants lists the processes of a session, with all their offspring.
func descendants(session int) (found []int) {
	const parentField, sessionField = 1, 3 // of those after the program's name
	children := map[string][]int{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		data, _ := os.ReadFile(file)
		stat := string(data)
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		switch {
		case err != nil || len(fields) <= sessionField:
		case fields[sessionField] == strconv.Itoa(session):
			found = append(found, pid)
		default:
			children[fields[parentField]] = append(children[fields[parentField]], pid)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[strconv.Itoa(found[i])]...)
	}
	return found
}
