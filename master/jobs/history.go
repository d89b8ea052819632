package jobs

import (
	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/master/client"
)

// jobsSearched bounds the jobs that one page of a node's history looks at.
const jobsSearched = 20 * rowsAtOnce

// History gives a page of the jobs that were for a node, from the newest before a job id.
func (s *Store) History(id, before string) (page client.NodeHistory, err error) {
	if before != "" && !endpoint.ValidJID(before) {
		return page, noSuchJob(before)
	}
	page.Jobs, page.Next = []client.NodeJob{}, before
	for searched := 0; searched < jobsSearched && len(page.Jobs) < DefaultPage; searched += rowsAtOnce {
		if s.config.Group.View(func(tx *consensus.Tx) { searchHistory(tx, id, &page) }); page.Next == "" {
			break
		}
	}
	return page, nil
}

// searchHistory takes a page on by as many jobs as are read under the state's lock.
func searchHistory(tx *consensus.Tx, id string, page *client.NodeHistory) {
	read := 0
	for jid, h := range headers.ScanBack(tx, "", page.Next) {
		if read++; read > rowsAtOnce || len(page.Jobs) == DefaultPage {
			return
		}
		page.Next = jid
		if t, found := targets.Get(tx, jid+id); found {
			r, _ := requests.Get(tx, jid)
			page.Jobs = append(page.Jobs, client.NodeJob{
				JID: jid, Function: h.Fun, User: r.User, Origin: r.Origin, Created: h.Created.Std(), State: client.State(t.shown()),
			})
		}
	}
	page.Next = ""
}
