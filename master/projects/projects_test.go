package projects_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/testbed/gitserver"
	"github.com/brinemesh/brine/testbed/sim"
)

// gitWorld has a real repository on this machine, and the project infra for its folder s.
type gitWorld struct {
	*sim.World
	repo gitserver.Repo
}

func withProject(t *testing.T, masters int, spec client.GitProjectSpec, test func(gitWorld)) {
	sim.Run(t, masters, func(world *sim.World) { test(projectIn(world, spec)) })
}

func projectIn(world *sim.World, spec client.GitProjectSpec) gitWorld {
	w := gitWorld{world, gitserver.NewRepo(world)}
	w.repo.Commit("s/a.sls", "one: test.nop")
	spec.URL, spec.Folder = w.repo.Dir, "s"
	w.Must(w.save("git-project", "infra", spec))
	return w
}

func (w gitWorld) api() *client.Client { return w.Leader().Client }

func (w gitWorld) save(kind, name string, spec any) error {
	_, err := w.api().Save(w.Context(), client.Ref{Kind: kind, Name: name}, spec)
	return err
}

func (w gitWorld) sync(files ...string) string {
	w.Helper()
	id := w.repo.Commit(files...)
	_, err := w.api().SyncGitProject(w.Context(), "infra")
	w.Must(err)
	return id
}

func (w gitWorld) publish(name string) {
	w.Helper()
	_, err := w.api().PublishGitProject(w.Context(), name, client.CommitRequest{})
	w.Must(err)
}

func (w gitWorld) review(name string) client.Review {
	w.Helper()
	review, err := w.api().ReviewGitProject(w.Context(), name)
	w.Must(err)
	return review
}

// served lists the files that nodes get, as PATH=CONTENT.
func (w gitWorld) served() string {
	revisions := w.Leader().Parts.Revisions
	files, err := revisions.States(w.Context(), revisions.Current())
	w.Must(err)
	var all []string
	for _, path := range files.List("base", "").Files {
		text, err := files.ReadFile(w.Context(), "base", path)
		w.Must(err)
		all = append(all, path+"="+string(text))
	}
	return strings.Join(all, ", ")
}

func (w gitWorld) serves(want string) {
	w.Helper()
	if got := w.served(); got != want {
		w.Errorf("nodes get %q, want %q", got, want)
	}
}

func (w gitWorld) refused(err error, want string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.Errorf("got the error %v, want one with %q", err, want)
	}
}

func (w gitWorld) as(rights ...access.Right) context.Context {
	return caller.With(w.Context(), caller.Caller{User: "key", Rights: access.Rights{Held: rights}})
}

func TestTheReviewedCommitIsPublishedByTheNextLeader(t *testing.T) {
	withProject(t, 3, client.GitProjectSpec{NoTimer: true}, func(w gitWorld) {
		w.sync()
		w.publish("infra")
		reviewed := w.sync("s/a.sls", "two: test.nop")
		w.review("infra")
		w.sync("s/a.sls", "three: test.nop")
		w.Must(os.RemoveAll(w.repo.Dir))
		w.Must(w.Leader().Kill())
		w.serves("a.sls=one: test.nop")
		_, err := w.api().SyncGitProject(w.Context(), "infra")
		w.refused(err, "no such repository")
		_, err = w.api().PublishGitProject(w.Context(), "infra", client.CommitRequest{Commit: "0123456789"})
		w.refused(err, "neither the synced commit")

		project, err := w.api().PublishGitProject(w.Context(), "infra", client.CommitRequest{})
		if w.Must(err); project.Published.ID != reviewed || project.Synced.ID == reviewed {
			w.Errorf("after a review of %s: %+v", reviewed, project)
		}
		w.serves("a.sls=two: test.nop")
		_, err = w.api().PublishGitProject(w.Context(), "infra", client.CommitRequest{})
		w.refused(err, "you reviewed "+reviewed[:12])
		w.review("infra")
		w.publish("infra")
		for _, want := range []string{"two", "one"} {
			_, err = w.api().RollBackGitProject(w.Context(), "infra", client.CommitRequest{})
			w.Must(err)
			w.serves("a.sls=" + want + ": test.nop")
		}
		_, err = w.api().RollBackGitProject(w.Context(), "infra", client.CommitRequest{})
		w.refused(err, "no publication before")
	})
}

// The leader dies at one write after another, as it syncs a project that publishes by itself.
func TestAKillDuringSyncDeletesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts eight clusters")
	}
	for writes := int64(1); writes < 30; writes += 4 {
		sim.Run(t, 0, func(world *sim.World) {
			var left atomic.Int64
			for range 3 {
				world.AddMaster(func(m *sim.Master) {
					m.Watch = func(sim.Output) {
						if left.Load() > 0 && m.Parts.Cluster.Group.IsLeader() && left.Add(-1) == 0 {
							m.Halt()
						}
					}
				})
			}
			w := projectIn(world, client.GitProjectSpec{AutoPublish: true})
			w.sync()
			w.repo.Commit("s/a.sls", "two: test.nop")
			leader := w.Leader()
			left.Store(writes)
			ctx, cancel := context.WithTimeout(w.Context(), 5*time.Second)
			defer cancel()
			_, _ = leader.Client.SyncGitProject(ctx, "infra") // it may or may not get an answer
			w.Eventually("the leader has halted", func() bool { return left.Load() == 0 })
			_ = leader.Kill()
			w.Eventually("the next leader serves the commit unaided", func() bool {
				got := w.served()
				if !strings.HasPrefix(got, "a.sls=") {
					w.Fatalf("after %d writes, nodes get %q", writes, got)
				}
				return got == "a.sls=two: test.nop"
			})
		})
	}
}

func TestATimerPublishesAndARollbackHolds(t *testing.T) {
	withProject(t, 1, client.GitProjectSpec{AutoPublish: true, Interval: "10s"}, func(w gitWorld) {
		time.Sleep(time.Second)
		w.serves("a.sls=one: test.nop")
		w.repo.Commit("s/a.sls", "two: test.nop")
		time.Sleep(10 * time.Second)
		w.serves("a.sls=two: test.nop")
		_, err := w.api().RollBackGitProject(w.Context(), "infra", client.CommitRequest{})
		w.Must(err)
		time.Sleep(time.Minute)
		w.serves("a.sls=one: test.nop")

		w.repo.Commit("s", "", "moved/a.sls", "three: test.nop")
		time.Sleep(10 * time.Second)
		w.serves("a.sls=one: test.nop")
		if warnings := fmt.Sprint(w.Leader().Parts.Revisions.Warnings()); !strings.Contains(warnings, "has no folder 's'") {
			w.Errorf("the warnings are %s", warnings)
		}
		w.repo.Commit("s/b.sls", "four: test.nop")
		time.Sleep(10 * time.Second)
		w.serves("b.sls=four: test.nop")
		_, err = w.api().Delete(w.Context(), client.Ref{Kind: "git-project", Name: "infra"})
		w.Must(err)
		w.serves("")
	})
}

func TestOnlyASignedWebhookSyncs(t *testing.T) {
	withProject(t, 1, client.GitProjectSpec{AutoPublish: true, NoTimer: true, WebhookSecret: "shared"}, func(w gitWorld) {
		const body = `{"ref": "refs/heads/main"}`
		mac := hmac.New(sha256.New, []byte("shared"))
		mac.Write([]byte(body))
		sum, want := hex.EncodeToString(mac.Sum(nil)), ""
		for i, c := range []struct {
			project, header, value, body string
			good                         bool
		}{
			{"infra", "X-Hub-Signature-256", "sha256=" + sum, body, true},
			{"infra", "X-Hub-Signature-256", "sha256=" + sum, body + " ", false},
			{"infra", "X-Gitea-Signature", sum, body, true},
			{"infra", "X-Gitlab-Token", "guess", body, false},
			{"infra", "X-Gitlab-Token", "shared", body, true},
			{"infra", "X-Other", sum, body, false},
			{"other", "X-Gitlab-Token", "shared", body, false},
		} {
			text := fmt.Sprintf("n%d: test.nop", i)
			w.repo.Commit("s/a.sls", text)
			request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body))
			request.Header.Set(c.header, c.value)
			if err := w.Leader().Parts.Projects.Webhook(w.Context(), c.project, request.Header, request.Body); c.good {
				w.Must(err)
				want = "a.sls=" + text
			} else {
				w.refused(err, "signature")
			}
			time.Sleep(time.Second)
			w.serves(want)
		}
	})
}

func TestAConfigureKeyCannotPublishThroughAProject(t *testing.T) {
	withProject(t, 1, client.GitProjectSpec{AutoPublish: true, Interval: "1s"}, func(w gitWorld) {
		w.sync()
		theirs, parts := gitserver.NewRepo(w), w.Leader().Parts
		theirs.Commit("a.sls", "theirs: test.nop")
		apply := func(kind, name string, spec any) error {
			text, _ := json.Marshal(spec)
			_, err := parts.Resources.Apply(w.as(access.Configure), client.ApplyRequest{Resources: []client.Resource{{Kind: kind, Name: name, Spec: text}}})
			return err
		}
		w.Must(apply("git-project", "infra", client.GitProjectSpec{URL: theirs.Dir, AutoPublish: true, Interval: "1s"}))
		_, err := parts.Projects.Sync(w.as(access.Operate, access.Configure), "infra")
		w.refused(err, "not enabled")
		_, err = w.api().SyncGitProject(w.Context(), "infra")
		w.Must(err)
		w.refused(apply("saved-state", "top", client.SavedStateSpec{Content: "base: {'*': [a]}"}), "needs the admin right")
		time.Sleep(time.Minute)
		w.serves("a.sls=one: test.nop")

		_, err = w.api().Switch(w.Context(), client.Ref{Kind: "git-project", Name: "infra"}, client.SwitchRequest{Enabled: true})
		w.Must(err)
		time.Sleep(time.Second)
		w.serves("a.sls=theirs: test.nop")
	})
}

func TestABrokenStateStaysAsItWasWithItsFiles(t *testing.T) {
	withProject(t, 1, client.GitProjectSpec{NoTimer: true}, func(w gitWorld) {
		const user, importer = "u: {file.managed: [source: 'salt://u.txt']}", "{% import 'm' as m %}"
		w.sync("s/u.sls", user, "s/u.txt", "1", "s/i.sls", importer, "s/m", "1")
		w.publish("infra")
		w.sync("s/a.sls", "two: test.nop", "s/u.sls", "u: [", "s/u.txt", "", "s/m", "{{", "s/new.sls", "{% if %}")
		var skipped []string
		review := w.review("infra")
		for _, s := range review.Skipped {
			skipped = append(skipped, s.Name)
		}
		if got := fmt.Sprint(skipped, len(review.States), len(review.Files)); got != "[i new u] 1 0" {
			w.Errorf("the review has %s: %+v", got, review)
		}
		w.publish("infra")
		w.serves("a.sls=two: test.nop, i.sls=" + importer + ", m=1, u.sls=" + user + ", u.txt=1")
	})
}

func TestWhoeverServesANameKeepsIt(t *testing.T) {
	withProject(t, 1, client.GitProjectSpec{NoTimer: true}, func(w gitWorld) {
		w.sync("t/b/init.sls", "newer: test.nop")
		w.publish("infra")
		w.Must(w.save("git-project", "newer", client.GitProjectSpec{URL: w.repo.Dir, Folder: "t"}))
		time.Sleep(time.Second)
		w.publish("newer")
		w.Must(w.save("saved-state", "c.d", client.SavedStateSpec{Content: "saved: test.nop"}))
		w.refused(w.save("saved-state", "a", client.SavedStateSpec{Content: "{}"}), "belongs to git-project infra")
		w.refused(w.save("saved-state", "e", client.SavedStateSpec{Content: "{% if %}"}), "e.sls:1:")
		_, err := w.api().Delete(w.Context(), client.Ref{Kind: "saved-state", Name: "b"})
		w.refused(err, "belongs to git-project newer")

		w.sync("s/b.sls", "older: test.nop", "s/c/d.sls", "older: test.nop")
		want := "[{b git-project newer git-project newer} {c.d the saved states the saved states}]"
		if review := w.review("infra"); fmt.Sprint(review.Clashes) != want || len(review.Skipped) != 2 || len(review.States) != 0 {
			w.Errorf("the review is %+v", review)
		}
		w.publish("infra")
		w.serves("a.sls=one: test.nop, b/init.sls=newer: test.nop, c/d.sls=saved: test.nop")
	})
}

func TestBadProjectsAreRefusedByName(t *testing.T) {
	withProject(t, 1, client.GitProjectSpec{}, func(w gitWorld) {
		for want, spec := range map[string]client.GitProjectSpec{
			"names no repository":   {URL: "infra.git"},
			"holds credentials":     {URL: "https://ops:secret@git.invalid/infra"},
			"not inside":            {URL: "/srv/repo", Folder: "../x"},
			"cannot name a branch":  {URL: "/srv/repo", Branch: "a b"},
			"cannot name an env":    {URL: "/srv/repo", Env: "a/b"},
			"max_megabytes must be": {URL: "/srv/repo", MaxMegabytes: -1},
		} {
			w.refused(w.save("git-project", "bad", spec), want)
		}
		w.Must(w.save("git-project", "lost", client.GitProjectSpec{URL: w.repo.Dir, Branch: "master"}))
		_, err := w.api().SyncGitProject(w.Context(), "lost")
		w.refused(err, "no branch or tag 'master'; its branches are main")
		_, err = w.api().ReviewGitProject(w.Context(), "infr")
		w.refused(err, "did you mean 'infra'?")
	})
}
