package system_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/system"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

// Each of these must be refused before any tool runs.
func TestTextThatWouldBeMisreadIsRefused(t *testing.T) {
	node := &funcs.Node{ID: "web1", Table: funcs.NewTable(system.Funcs())}
	for line, want := range map[string]string{
		`pkg.latest_version name=x`:           "unsupported argument 'name'",
		`pkg.list_repo_pkgs -x`:               "not a valid name",
		`service.status --version`:            "not a valid name",
		`service.status ../../bin/true`:       "holds a slash",
		`group.delete --help`:                 "not a valid name",
		`shadow.set_password no-such-one a:b`: "must not hold a colon",
	} {
		if _, err := funcstest.Run(t, node, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
