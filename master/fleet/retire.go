package fleet

import (
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/audit"
)

// retired holds the keys that were retired in this hour and the last, by hour and id.
const retired consensus.Table[string] = "nodes.retired"

func hourOf(t sitewire.Time) string { return t.Std().UTC().Format("2006010215:") }

// Retire deletes an accepted key, as part of a command. Its machine may run for
// a while yet, and as a pending key would keep the id from its successor, so its
// sign-ins leave no trace for an hour or two.
func (f *Fleet) Retire(tx *consensus.Tx, id string, by audit.Actor) {
	for row := range retired.Scan(tx, "", "") {
		if row >= hourOf(by.Time.Add(-time.Hour)) {
			break
		}
		retired.Delete(tx, row)
	}
	n, _ := nodes.Get(tx, id)
	retired.Put(tx, hourOf(by.Time)+id, n.Key.PEM)
	_, _ = f.applyKeyChange(tx, keyChange{"delete", []listedKey{{id, endpoint.Accepted, n.Key}}, by.User, by.Time}) // it never fails
}

func isRetired(tx *consensus.Tx, in signIn) bool {
	for _, t := range []sitewire.Time{in.Time, in.Time.Add(-time.Hour)} {
		if pem, found := retired.Get(tx, hourOf(t)+in.ID); found && saltcrypt.Same(pem, in.Key.PEM) {
			return true
		}
	}
	return false
}
