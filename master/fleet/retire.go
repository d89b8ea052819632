package fleet

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/audit"
)

// retired holds the keys that were retired in this hour and the last, by [retiredRow].
const retired consensus.Table[struct{}] = "nodes.retired"

func hourOf(t sitewire.Time) string { return t.Std().UTC().Format("2006010215:") }

func retiredRow(t sitewire.Time, id string, k key) string {
	return fmt.Sprintf("%s%s:%x", hourOf(t), id, sha256.Sum256([]byte(k.PEM)))
}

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
	retired.Put(tx, retiredRow(by.Time, id, n.Key), struct{}{})
	_, _ = f.applyKeyChange(tx, keyChange{"delete", []listedKey{{id, endpoint.Accepted, n.Key}}, by.User, by.Time}) // it never fails
}

func isRetired(tx *consensus.Tx, in signIn) bool {
	for _, t := range []sitewire.Time{in.Time, in.Time.Add(-time.Hour)} {
		if _, found := retired.Get(tx, retiredRow(t, in.ID, in.Key)); found {
			return true
		}
	}
	return false
}
