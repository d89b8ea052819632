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
	// A signal to a group also reaches a child that is just being forked. The groups
	// are stopped first, and the search repeated, since one may be starting another.
	const maxSearches = 100
	groups := map[int]bool{p.Pid: true}
	for range maxSearches {
		known := len(groups)
		signalGroups(groups, syscall.SIGSTOP)
		for _, d := range descendants(p.Pid) {
			groups[d.group] = true
		}
		if len(groups) == known {
			break
		}
	}
	signalGroups(groups, syscall.SIGKILL)
}

func signalGroups(groups map[int]bool, signal syscall.Signal) {
	for group := range groups {
		_ = syscall.Kill(-group, signal) // fails only if it has ended
	}
}

type process struct {
	id    string
	group int
}

// descendants lists the processes of a session, with all their offspring.
func descendants(session int) (found []process) {
	const parentField, groupField, sessionField = 1, 2, 3 // of those after the program's name
	children := map[string][]process{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		data, _ := os.ReadFile(file)
		stat := string(data)
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		if len(fields) <= sessionField {
			continue
		}
		group, _ := strconv.Atoi(fields[groupField])
		switch p := (process{filepath.Base(filepath.Dir(file)), group}); {
		case group <= 1: // to kill, 0 and -1 mean far more than one group
		case fields[sessionField] == strconv.Itoa(session):
			found = append(found, p)
		default:
			children[fields[parentField]] = append(children[fields[parentField]], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].id]...)
	}
	return found
}
