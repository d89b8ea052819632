package account

import (
	"testing"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/internal/value"
)

func TestWhatAGroupLacks(t *testing.T) {
	group := accounts.Group{Name: "crew", GID: 7, Members: []string{"ann", "bob"}}
	for want, a := range map[string]groupArgs{
		"{}":                           {addGroupArgs: addGroupArgs{GID: "7"}, Members: "bob,ann"},
		"{'gid': 8}":                   {addGroupArgs: addGroupArgs{GID: int64(8)}},
		"{'delusers': ['ann', 'bob']}": {Members: &value.List{}},
		"{'members': ['ann']}":         {Members: "ann"},
		"{'addusers': ['cy'], 'delusers': ['bob']}": {AddUsers: "ann,cy", DelUsers: "bob,di"},
	} {
		if got := value.Repr(a.lacks(group)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
