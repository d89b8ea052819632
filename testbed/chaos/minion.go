//go:build linux

package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

const (
	// minionStartDelay is how long a minion on a busy machine takes from the hand-over to the command.
	minionStartDelay = 15 * time.Second
	// minionRetries is how long a minion may try to reach a relay that was lost, signing in as it does.
	minionRetries = time.Minute
)

// workScript does a job: NAME SECONDS BYTES. Each run leaves a folder, whose files tell when it began and ended.
const workScript = `set -e
cd "$(mktemp -d "$CHAOS_RUNS/$1.XXXXXX")"
touch began
sleep "$2"
head -c "$3" /dev/urandom | base64 -w0 >partial
mv partial result
cat result`

// signedIn is what Salt logs when it has been let in.
var signedIn = regexp.MustCompile(`(?m)^(\d+\.\d+) Decrypting the current master AES key`)

// minion is a stock minion.
type minion struct {
	stock.Root
	id, host, env string
	daemon        *stock.Daemon
}

func (m *minion) tool(program string) stock.Tool {
	return inside(m.host, "env", "CHAOS_RUNS="+m.Join("runs"), stock.Salt(m.env, program)[0])
}

func (m *minion) start(t *testing.T) {
	m.daemon = m.Run(t, m.tool("salt-minion"), "--disable-keepalive")
}

// addMinions starts minions of each release in turn, and waits until all run jobs.
func (d *deployed) addMinions() {
	releases := stock.Releases()
	for i, n := range d.nodes {
		m := &minion{Root: stock.NewRoot(d.T), id: n.name, host: d.relaysOf(n.site)[0], env: need.Salt(d.T, releases[i%len(releases)])}
		d.must(errors.Join(os.Mkdir(m.Join("runs"), 0o755), m.ConfigureMinion(m.id, "master", d.network.addresses[m.host],
			"log_level_logfile", "debug", "log_fmt_logfile", "%(created)f %(message)s")))
		d.minions[m.id] = m
		m.start(d.T)
	}
	c, keys := d.clients[d.masters[0]], client.Keys{}
	stock.Await(d.T, "every key is pending", func() bool {
		keys, _ = c.Keys(d.Context())
		return len(keys.Nodes) == len(d.nodes)
	})
	_, err := c.ChangeKeys(d.Context(), client.KeysRequest{Action: "accept", Keys: keys.Nodes})
	d.must(err)
	stock.Await(d.T, "every minion is up, and its grains are known", func() bool {
		nodes, _ := c.Nodes(d.Context())
		known, _ := c.Preview(d.Context(), client.Selector{Target: "id:*", TargetType: "grain"})
		return len(known.Matched) == len(d.nodes) && !slices.ContainsFunc(nodes, func(n client.Node) bool { return !n.Up })
	})
}

func (d *deployed) call(j job) client.Call {
	script := fmt.Sprintf("set -- %s %.3f %d\n%s", j.name, j.takes.Seconds(), j.size, workScript)
	return client.Call{Function: "cmd.run", PackedArgs: pack(value.NewList(script))}
}

// probe has salt-call sign in, fetch a template and render it with its pillar.
func (d *deployed) probe(p probe) {
	m, noted := d.minions[p.node], history.Probe{Node: p.node, At: d.now(), SignedIn: true, Last: p.last}
	d.background.Go(func() {
		ctx, cancel := context.WithTimeout(d.Context(), 2*time.Minute)
		defer cancel()
		printed, _, err := m.JSON(ctx, m.tool("salt-call"), "--log-file="+m.Join("call.log"), "slsutil.renderer", "salt://"+probeFile)
		if err != nil {
			noted.PillarError = err.Error()
		} else if rendered, ok := printed.Get("local").(*value.Map); ok {
			noted.Owner, _ = rendered.Get("owner").(string)
		}
		d.note(func(h *history.History) { h.Probes = append(h.Probes, noted) })
	})
}

// tell adds what the minion did to the history.
func (m *minion) tell(h *history.History, began time.Time) error {
	folders, err := os.ReadDir(m.Join("runs"))
	if err != nil {
		return err
	}
	for _, folder := range folders {
		h.Runs = append(h.Runs, m.readRun(m.Join("runs", folder.Name()), h.Faults, began))
	}
	log, err := os.ReadFile(m.Join("log"))
	signIns := signedIn.FindAllSubmatch(log, -1)
	if len(signIns) == 0 {
		return cmp.Or(err, fmt.Errorf("the log of %s shows no sign-in at all", m.id))
	}
	for _, match := range signIns {
		seconds, _ := strconv.ParseFloat(string(match[1]), 64) // the pattern has checked it
		if at := time.UnixMilli(int64(seconds * 1000)).Sub(began); at > 0 {
			h.SignIns = append(h.SignIns, history.SignIn{Node: m.id, Before: at - minionRetries, At: at})
		}
	}
	return nil
}

func (m *minion) readRun(folder string, faults []history.Fault, began time.Time) history.Run {
	var last time.Duration
	// when gives a file's time, or without the file the time before.
	when := func(path string) time.Duration {
		if info, err := os.Stat(path); err == nil {
			last = info.ModTime().Sub(began)
		}
		return last
	}
	when(folder)
	path := filepath.Join(folder, "result")
	result, err := os.ReadFile(path)
	run := history.Run{Job: jobName.FindString(filepath.Base(folder)), Node: m.id, Return: string(result), Kept: err == nil}
	run.Began, run.Ended = when(filepath.Join(folder, "began")), when(path)
	// A minion makes its copy only after it has tried to return the result.
	for _, f := range faults {
		if f.Kind == history.Reboot && f.Who == m.id && run.Began < f.To && f.From < run.Ended+minionRetries {
			run.Ended, run.Kept = min(run.Ended, f.From), false
		}
	}
	return run
}
