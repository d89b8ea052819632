package automation_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// lab is a simulated cluster with the nodes web1 and db1. Its first master runs from a Salt config.
type lab struct {
	*sim.World
	dir       string
	relay     *sim.Relay
	web1, db1 *sim.Node
}

// files are written below the lab's folder, for which DIR stands in them. "master" is the config.
type files map[string]string

func inLab(t *testing.T, masters int, given files, test func(l lab)) {
	sim.Run(t, 0, func(w *sim.World) {
		l := lab{World: w, dir: w.TempDir()}
		l.write("master", "file_roots: {base: [DIR/salt]}\npillar_roots: {base: [DIR/pillar]}\n"+given["master"])
		for name, text := range given {
			if name != "master" {
				l.write(name, text)
			}
		}
		conf, err := saltconf.ReadMaster(l.dir)
		w.Must(err)
		w.AddMaster(func(m *sim.Master) { m.Salt = conf })
		for range masters - 1 {
			w.AddMaster()
		}
		l.relay = w.AddRelay("lab")
		l.web1, l.db1 = w.AddNode("web1", l.relay), w.AddNode("db1", l.relay)
		test(l)
	})
}

func (l lab) write(name, text string) {
	path := filepath.Join(l.dir, name)
	l.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	l.Must(os.WriteFile(path, []byte(strings.ReplaceAll(text, "DIR", l.dir)), 0o600))
}

func (l lab) client() *client.Client { return l.Leader().Client }

func (l lab) save(kind, name string, spec any) {
	l.Helper()
	_, err := l.client().Save(l.Context(), client.Ref{Kind: kind, Name: name}, spec)
	l.Must(err)
}

func pack(v any) value.Packed {
	packed, err := value.Pack(v)
	if err != nil {
		panic(err)
	}
	return packed
}

func show(packed value.Packed) string {
	v, _ := packed.Unpack()
	return value.Repr(v)
}

// fire has a node send an event with its id, and more keys and values.
func (l lab) fire(n *sim.Node, tag string, pairs ...any) {
	l.Helper()
	l.Must(n.Site().Event(l.Context(), n.ID, tag, pack(value.MapOf(append(pairs, "id", n.ID)...))))
}

// handed lists the arguments of each job that a node was given.
func handed(n *sim.Node) (args []string) {
	for _, run := range n.Executions() {
		args = append(args, show(run.Args))
	}
	return args
}

func (l lab) awaitJobs(n *sim.Node, want ...string) {
	l.Helper()
	l.Eventually(n.ID+" has its jobs", func() bool { return len(n.Executions()) >= len(want) })
	if got := handed(n); !slices.Equal(got, want) {
		l.Errorf("%s was given %q, want %q", n.ID, got, want)
	}
}

// awaitDeed waits for an entry of a rule's history with an outcome and some words in its reason.
func (l lab) awaitDeed(rule string, outcome client.Outcome, words string) {
	l.Helper()
	var history []client.Deed
	defer func() {
		if l.Failed() {
			l.Logf("the history is %+v", history)
		}
	}()
	l.Eventually(rule+" has an entry about "+words, func() bool {
		history, _ = l.client().RuleHistory(l.Context(), strings.ReplaceAll(rule, "DIR", l.dir))
		return slices.ContainsFunc(history, func(d client.Deed) bool { return d.Outcome == outcome && strings.Contains(d.Reason, words) })
	})
}

func (l lab) awaitWarning(words string) {
	l.Helper()
	l.Eventually("the status warns of "+words, func() bool {
		status, _ := l.client().Status(l.Context())
		return strings.Contains(strings.Join(status.Warnings, "\n"), strings.ReplaceAll(words, "DIR", l.dir))
	})
}

// events gives the data of the events with a tag, without their stamps.
func (l lab) events(tag string) (all []string) {
	for e, err := range l.client().Events(l.Context(), 0, false) {
		if l.Must(err); e.Tag == tag {
			data, _ := value.Packed(e.PackedData).Map()
			data.Delete("_stamp")
			all = append(all, value.Repr(data))
		}
	}
	return all
}

// replaceLeader kills the leader, and starts it again once another leads.
func (l lab) replaceLeader() {
	l.Helper()
	old := l.Leader()
	l.Must(old.Kill())
	l.Leader()
	l.Must(old.Start())
}
