//go:build linux

package main

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/simminion"
)

// highstateBytes is the size of one return, as it is packed for the wire.
const highstateBytes = 50_000

const (
	// highstateMinions are few, since Salt's event bus drops its salt command when 500 return at once.
	highstateMinions = 50
	// fillingReturns are enough to bring Brine's raft log and spool to the sizes at which they stay.
	fillingReturns = 12_000
)

// compareHighstate has each minion return a large highstate, round after round.
func compareHighstate(ctx context.Context, s *settings) ([]row, error) {
	type figures struct {
		cpu  time.Duration
		disk int64
	}
	rounds := 8 * s.rounds
	salt, brine, err := withMaster(ctx, s, highstateMinions, func(ctx context.Context, m *master) (f figures, err error) {
		for _, minion := range m.fleet {
			minion.Functions = map[string]simminion.Function{"state.apply": func(_ context.Context, call simminion.Call) (any, error) {
				return highstateOf(minion.ID, call.Job.Text("jid"))
			}}
		}
		if err := m.connect(ctx); err != nil {
			return f, err
		}
		apply := func(rounds int) (time.Duration, error) {
			return m.Cost(ctx, func() (err error) {
				for ; rounds > 0 && err == nil; rounds-- {
					err = m.applyAll(ctx)
				}
				return err
			})
		}
		uncounted := 1
		if m.Root == s.brine().Root {
			uncounted += fillingReturns / highstateMinions
		}
		if _, err := apply(uncounted); err != nil {
			return f, err
		}
		before := diskUsed(m.Join())
		total, err := apply(rounds)
		returns := rounds * highstateMinions
		return figures{total / time.Duration(returns), (diskUsed(m.Join()) - before) / int64(returns)}, err
	})
	return []row{
		compared("Server CPU per 50 KB highstate return", milliseconds(salt.cpu), milliseconds(brine.cpu), 6),
		compared("Disk per 50 KB highstate return", kibibytes(salt.disk), kibibytes(brine.disk), 10),
	}, err
}

// applyAll runs a highstate on the fleet, and checks that each result has come whole, and from its minion.
func (m *master) applyAll(ctx context.Context) error {
	answers, _, err := m.JSON(ctx, m.tool("salt"), "--static", "--timeout=300", "web*", "state.apply")
	if err != nil {
		return err
	}
	for _, minion := range m.fleet {
		got := answers.Map(minion.ID)
		want, err := highstateOf(minion.ID, got.Map(stampState).Map("changes").Text("stdout"))
		if err != nil || !value.Equal(got, want) {
			return fmt.Errorf("%s answered %.300s", minion.ID, value.Repr(answers.Get(minion.ID)))
		}
	}
	return nil
}

// stampState is the state whose output is the job's id.
const stampState = "cmd_|-stamp_|-stamp_|-run"

// highstateOf makes up the result of a state run. The states are the same on all
// minions, as in a real fleet; the times, and which states changed, are each run's own.
func highstateOf(id, jid string) (*value.Map, error) {
	var seed [32]byte
	copy(seed[:], id+jid)
	run, tree := rand.New(rand.NewChaCha8(seed)), rand.New(rand.NewPCG(1, 1))
	states := value.MapOf(stampState, value.MapOf("result", true, "comment", "", "changes", value.MapOf("stdout", jid)))
	clock := time.Unix(run.Int64N(86400), 0).UTC()
	for size := 0; size < highstateBytes; {
		key, state := madeUpState(tree)
		took := time.Duration(run.ExpFloat64() * float64(20*time.Millisecond))
		clock = clock.Add(took)
		state.Update(value.MapOf("__run_num__", states.Len(), "start_time", clock.Format("15:04:05.000000"), "duration", float64(took.Microseconds())/1e3))
		if run.IntN(50) == 0 {
			state.Set("changes", value.MapOf("diff", fmt.Sprintf("--- \n+++ \n@@ -1,2 +1,2 @@\n host = %s\n-serial = %d\n+serial = %d\n", id, run.Uint32(), run.Uint32())))
		}
		states.Set(key, state)
		packed, err := value.Pack(state)
		if err != nil {
			return nil, err
		}
		size += len(key) + len(packed)
	}
	return states, nil
}

// madeUpState is a state that found nothing to do, in the words that Salt has for it.
func madeUpState(r *rand.Rand) (key string, state *value.Map) {
	pick := func(words ...string) string { return words[r.IntN(len(words))] }
	app := pick("nginx", "postgresql", "redis", "openssh", "chrony", "rsyslog", "postfix", "haproxy", "telegraf", "sudo", "logrotate", "auditd")
	part := fmt.Sprint(pick("main", "tls", "limits", "site", "access", "metrics", "backup", "replica", "cache", "proxy", "users", "local"), r.IntN(100))
	kinds := [][4]string{
		{"file", "managed", "/etc/" + app + "/conf.d/" + part + ".conf", "File %s is in the correct state"},
		{"file", "directory", "/var/lib/" + app + "/" + part, "The directory %s is in the correct state"},
		{"pkg", "installed", app + "-" + part, "Package %s is already installed"},
		{"service", "running", app + "@" + part, "The service %s is already running"},
		{"user", "present", app + "_" + part, "User %s is present and up to date"},
	}
	kind := kinds[r.IntN(len(kinds))]
	module, function, name, id := kind[0], kind[1], kind[2], app+"-"+part+"-"+kind[0]
	return module + "_|-" + id + "_|-" + name + "_|-" + function, value.MapOf("name", name, "changes", &value.Map{}, "result", true,
		"comment", fmt.Sprintf(kind[3], name), "__sls__", app+"."+module, "__id__", id)
}

// diskUsed is the space that the files and folders under dir take up.
func diskUsed(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // a file may vanish meanwhile
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			bytes += stat.Blocks * 512
		}
		return nil
	})
	return bytes
}
