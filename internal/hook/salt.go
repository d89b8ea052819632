package hook

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
)

// onedir is the Python of Salt's own packages.
const onedir = "/opt/saltstack/salt/bin/python3"

// SaltPython finds the Python of the installed Salt, or gives "" if there is none.
func SaltPython(opts *value.Map) string {
	if python := opts.Text("brine_python"); python != "" {
		return python
	}
	if _, err := os.Stat(onedir); err == nil {
		return onedir
	}
	for _, script := range []string{"salt-master", "salt-syndic", "salt-minion", "salt-call"} { // some may be links to Brine
		if python := interpreterOf(proc.Which(script)); python != "" {
			return python
		}
	}
	return ""
}

// interpreterOf gives the Python that a script's first line names.
func interpreterOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	first, _ := bufio.NewReader(io.LimitReader(file, 512)).ReadString('\n')
	line, isScript := strings.CutPrefix(first, "#!")
	for _, word := range strings.Fields(line) {
		if isScript && strings.HasPrefix(filepath.Base(word), "python") {
			return word
		}
	}
	return ""
}
