package projects_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func TestASecondAdminDoesNotPublishWhatCameAfterTheirReview(t *testing.T) {
	withProject(t, 1, client.GitProjectSpec{NoTimer: true}, func(w gitWorld) {
		projects, other := w.Leader().Parts.Projects, w.as(access.Admin)
		w.sync()
		_, err := projects.Review(other, "infra")
		w.Must(err)
		w.publish("infra")
		_, err = projects.Publish(other, "infra", client.CommitRequest{})
		w.Must(err)

		later := w.sync("s/a.sls", "two: test.nop")
		_, err = projects.Publish(other, "infra", client.CommitRequest{})
		w.refused(err, "the synced commit is "+later[:12])
		w.serves("a.sls=one: test.nop")
		_, err = projects.Publish(other, "infra", client.CommitRequest{Commit: later})
		w.Must(err)
		w.serves("a.sls=two: test.nop")
	})
}

func TestStatesThatMovedAwayAreNotWithdrawnUnseen(t *testing.T) {
	withProject(t, 1, client.GitProjectSpec{NoTimer: true, AutoPublish: true}, func(w gitWorld) {
		w.sync()
		w.repo.Commit("s/a.sls", "", "s/README", "moved", "moved/a.sls", "one: test.nop")
		_, err := w.api().SyncGitProject(w.Context(), "infra")
		w.refused(err, "no states left")
		w.serves("a.sls=one: test.nop")

		var log []string
		for entry, err := range w.api().Audit(w.Context(), client.AuditQuery{Action: "git.*"}) {
			w.Must(err)
			log = append(log, entry.Action+" "+entry.Detail["unreviewed"]+entry.Refusal)
		}
		if got := strings.Join(log, ", "); !strings.HasPrefix(got, "git.sync , git.publish true, git.sync commit ") {
			w.Errorf("the audit log has %s", got)
		}
	})
}

func TestAReviewTellsWhatAStateLacks(t *testing.T) {
	withProject(t, 1, client.GitProjectSpec{NoTimer: true}, func(w gitWorld) {
		w.sync("s/wrap/init.sls", "include: [..a]", "s/conf.sls", "c: {file.managed: [source: 'salt://c.txt']}", "s/c.txt", "1",
			"s/dir.sls", "d: {file.recurse: [source: 'salt://d']}", "s/d/1", "1", "s/d/2", "2", "s/db/init.sls", "old: test.nop")
		w.publish("infra")
		w.sync("s/a.sls", "", "s/c.txt", "", "s/d/2", "", "s/typo.sls", "include: ['d*', cnof]", "s/v1.2.sls", "x: test.nop", "s/db.sls", "new: test.nop")
		var got []string
		for _, state := range w.review("infra").States {
			got = append(got, strings.TrimSpace(state.Change+" "+state.Name+": "+state.Problem))
		}
		const want = `removed a:
changed conf: its source salt://c.txt does not exist
changed db: it hides db/init.sls, which has the same name
changed dir:
new typo: it includes cnof, which does not exist
new v1.2: no name reaches it, because its path has a dot
changed wrap: it includes a, which does not exist`
		if strings.Join(got, "\n") != want {
			w.Errorf("the review has\n%s", strings.Join(got, "\n"))
		}
	})
}
