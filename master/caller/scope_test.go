package caller_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/policy/access"
)

func TestARefusalBlamesTheScopeOnlyIfThatIsInTheWay(t *testing.T) {
	for scope, want := range map[access.Right]string{access.Read: "only the scope read", access.Operate: "ask an admin", "": "ask an admin"} {
		if got := fmt.Sprint(caller.Caller{User: "ops", Scope: scope}.Need(access.Run, "start a job")); !strings.Contains(got, want) {
			t.Errorf("with the scope %q: %s", scope, got)
		}
	}
}
