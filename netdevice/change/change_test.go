package change_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/squeeze"
	"github.com/brinemesh/brine/netdevice/change"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/line"
	"github.com/brinemesh/brine/testbed/memdevice"
)

var by = change.Author{JID: "7", User: "ops"}

type rig struct {
	*testing.T
	*change.Manager
	lab    memdevice.Lab
	router *memdevice.Router
	store  memdevice.Store
	missed []string
}

func run(t *testing.T, test func(*rig, context.Context)) {
	if _, err := squeeze.Expand(squeeze.Compress(nil), 0); err != nil { // what it shares must be made outside the bubble
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t}
		r.router = r.lab.Router("r1")
		r.restart()
		test(r, t.Context())
	})
}

// restart keeps only the store and the router.
func (r *rig) restart() {
	l := &line.Line{Guard: func(context.Context, *driver.Options) {}, Changed: func(error) {}}
	d, err := r.lab.Find("mem")
	l.Configure(d, driver.Options{Login: driver.Login{Host: "r1", Password: memdevice.Password, HostKey: r.router.Now().Key}, Timeout: time.Minute}, err)
	r.Manager = &change.Manager{Line: l, Store: &r.store, Log: slog.New(slog.DiscardHandler),
		Missed: func(_ context.Context, id string, _ error) { r.missed = append(r.missed, id) }}
	_, err = r.Resume(r.Context())
	r.must(err)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err error, want string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func (r *rig) commit(text string, revertIn time.Duration) (change.Outcome, error) {
	var revert sitewire.Time
	if revertIn > 0 {
		revert = sitewire.At(time.Now().Add(revertIn))
	}
	return r.Commit(r.Context(), by, driver.Change{Text: text}, revert)
}

// pass lets time pass, as a keeper does.
func (r *rig) pass(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Second) {
		if r.Due() {
			_ = r.Fire(r.Context()) // what fails stays due
		}
	}
}

func (r *rig) expect(lines, causes string) {
	r.Helper()
	if got := strings.Join(r.router.Now().Running, ","); got != lines {
		r.Errorf("the router has %q, want %q", got, lines)
	}
	if got := strings.Join(r.store.Causes(), ","); got != causes {
		r.Errorf("the history is %q, want %q", got, causes)
	}
}

func second[T any](_ T, err error) error { return err }

func TestCommitDriftRollbackAndRestore(t *testing.T) {
	run(t, func(r *rig, ctx context.Context) {
		r.fails(second(r.Rollback(ctx, by)), "nothing to roll back")
		if out, err := r.commit("x", 0); err != nil || out.Diff != "+x\n" || !slices.Contains(r.router.Now().Startup, "x") {
			t.Fatalf("got %+v, %v, and the router is %+v", out, err, r.router.Now())
		}
		if out, err := r.commit("x", 0); err != nil || out.Diff != "" {
			t.Fatalf("a repeat gave %+v, %v", out, err)
		}
		r.router.Edit(func(s *memdevice.State) { s.Running = append(slices.Clone(s.Running), "y") })
		r.must(second(r.commit("z", 0)))
		r.expect("hostname r1,x,y,z", "first,commit,drift,commit")
		r.must(second(r.Rollback(ctx, by)))
		r.expect("hostname r1,x,y", "first,commit,drift,commit,rollback")
		if out, err := r.Restore(ctx, by, 1, true, 0); err != nil || !strings.Contains(out.Diff, "-x\n") || !r.router.Has("x") {
			t.Fatalf("a preview gave %+v, %v", out, err)
		}
		r.must(second(r.Restore(ctx, by, 1, false, 0)))
		r.expect("hostname r1", "first,commit,drift,commit,rollback,rollback")
	})
}

func TestAChangeThatFailsLeavesNothing(t *testing.T) {
	run(t, func(r *rig, ctx context.Context) {
		r.fails(second(r.commit("x\nbad", 0)), "refused `bad`")
		r.fails(second(r.commit("x\nhangup", 0)), "put back as it was")
		r.fails(second(r.commit("password "+confmask.Hidden, 0)), "put the secret back")
		r.fails(second(r.Commit(ctx, by, driver.Change{Text: " \n", Replace: true}, 0)), "is empty")
		r.expect("hostname r1", "first")

		r.fails(second(r.commit("x\nhangup\nshutdown", 0)), "as soon as that is possible")
		r.restart()
		r.pass(time.Minute)
		r.router.Edit(func(s *memdevice.State) { s.Down = false })
		r.pass(2 * time.Minute)
		r.expect("hostname r1", "first")
	})
}

func TestRevertUnlessConfirmed(t *testing.T) {
	for _, onDevice := range []bool{false, true} {
		run(t, func(r *rig, ctx context.Context) {
			r.router.Edit(func(s *memdevice.State) { s.HasTimer = onDevice })
			out, err := r.commit("x", time.Minute)
			r.must(err)
			r.fails(second(r.commit("y", 0)), "is not confirmed")
			r.restart()
			r.pass(55 * time.Second)
			r.expect("hostname r1,x", "first,commit")
			if slices.Contains(r.router.Now().Startup, "x") {
				t.Error("an unconfirmed change would survive a reboot")
			}
			r.pass(10 * time.Second)
			r.expect("hostname r1", "first,commit,revert")
			if _, err := r.Confirm(ctx, out.ID); !errors.Is(err, change.ErrNoCommit) {
				t.Errorf("a late confirmation gave %v", err)
			}

			out, err = r.commit("y", time.Minute)
			r.must(errors.Join(err, second(r.Confirm(ctx, out.ID))))
			r.must(errors.Join(second(r.commit("z", time.Minute)), second(r.Rollback(ctx, by))))
			r.pass(10 * time.Minute)
			r.expect("hostname r1,y", "first,commit,revert,commit,commit,rollback")
		})
	}
}

func TestOnlyTheDevicesTimerUndoesALockout(t *testing.T) {
	run(t, func(r *rig, _ context.Context) {
		r.router.Edit(func(s *memdevice.State) { s.HasTimer = true })
		if out, err := r.commit("shutdown", time.Minute); err != nil || !strings.Contains(out.Warning, "could not be read back") {
			t.Fatalf("got %+v, %v", out, err)
		}
		r.pass(3 * time.Minute)
		if r.expect("hostname r1", "first"); r.Waiting() {
			t.Error("the commit still waits")
		}
	})
}

func TestScheduledCommits(t *testing.T) {
	run(t, func(r *rig, ctx context.Context) {
		schedule := func(text string, in time.Duration) string {
			out, err := r.Schedule(ctx, by, driver.Change{Text: text}, sitewire.At(time.Now().Add(in)))
			r.must(err)
			return out.ID
		}
		late := schedule("z", time.Hour)
		schedule("x", time.Minute)
		r.must(r.Cancel(ctx, schedule("y", time.Minute)))
		r.restart()
		r.pass(2 * time.Minute)
		r.router.Edit(func(s *memdevice.State) { s.Down = true })
		r.pass(75 * time.Minute)
		r.router.Edit(func(s *memdevice.State) { s.Down = false })
		r.pass(2 * time.Minute)
		if r.expect("hostname r1,x", "first,commit"); !slices.Equal(r.missed, []string{late}) {
			t.Errorf("missed %v, want %s", r.missed, late)
		}
	})
}
