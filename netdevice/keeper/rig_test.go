package keeper_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/agentshim/sitefuncs"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/squeeze"
	"github.com/brinemesh/brine/internal/tree/treetest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/netdevice/keeper"
	"github.com/brinemesh/brine/testbed/fakesite"
	"github.com/brinemesh/brine/testbed/memdevice"
)

// rig is a keeper of simulated routers, in simulated time.
type rig struct {
	*testing.T
	keeper *keeper.Keeper
	memdevice.Lab
	site                      *fakesite.Site
	pillars, grains, troubles sync.Map // by id
	log                       strings.Builder
	jobs                      int
}

func run(t *testing.T, files map[string]string, test func(*rig)) {
	if _, err := squeeze.Expand(squeeze.Compress(nil), 0); err != nil { // what it shares must be made outside the bubble
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, site: fakesite.New()}
		r.site.Tree = new(treetest.Blobs).Build(t, files)
		r.site.OnPillar = func(id string, request endpoint.PillarRequest) (any, error) {
			r.grains.Store(id, request.Grains)
			text, _ := r.pillars.Load(id)
			return yaml.Load(text.(string))
		}
		r.keeper = keeper.New(keeper.Config{
			Site: r.site, Find: r.Find, Funcs: sitefuncs.Confined(keeper.Masters{}), Log: slog.New(slog.NewTextHandler(&r.log, nil)),
			Report: func(id string, node endpoint.Node, trouble string) {
				r.site.Attach(id, node)
				r.troubles.Store(id, trouble)
			},
		})
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { r.keeper.Run(ctx) })
		defer running.Wait()
		defer stop()
		test(r)
	})
}

func pillarOf(host string) string {
	return fmt.Sprintf("proxy: {driver: mem, host: %s, username: ops, passwd: %s}\n", host, memdevice.Password)
}

func (r *rig) add(id, pillar string) *memdevice.Store {
	store := new(memdevice.Store)
	r.site.SetKey(id, "device", endpoint.Accepted)
	r.pillars.Store(id, pillar)
	r.keeper.Take(id, store)
	synctest.Wait()
	return store
}

func (r *rig) trouble(id string) string {
	trouble, _ := r.troubles.Load(id)
	return trouble.(string)
}

// start delivers a job. Its arguments are a list in YAML, without the brackets; a last map holds the keywords.
func (r *rig) start(id, function, arguments string) (jid string) {
	r.Helper()
	args, err := yaml.Load("[" + arguments + "]")
	r.must(err)
	if items, _ := value.Items(args); strings.HasSuffix(arguments, "}") {
		items[len(items)-1].(*value.Map).Set("__kwarg__", true)
	}
	packed, err := value.Pack(args)
	r.must(err)
	r.jobs++
	jid = fmt.Sprintf("%020d", r.jobs)
	r.must(r.site.Node(id).Deliver(&endpoint.Job{JID: jid, Fun: function, Args: packed, User: "ops"}))
	return jid
}

// await gives a job's result as Python would print it.
func (r *rig) await(id, jid string) string {
	r.Helper()
	for range 6000 {
		synctest.Wait()
		for _, result := range r.site.Results(id) {
			if result.JID == jid {
				data, err := result.Return.Unpack()
				r.must(err)
				return fmt.Sprintf("%s exit %d", value.Repr(data), result.Retcode)
			}
		}
		time.Sleep(100 * time.Millisecond)
	}
	r.Fatalf("job %s has no result", jid)
	return ""
}

// call runs a job, and checks that its result has each of want.
func (r *rig) call(id, function, arguments string, want ...string) string {
	r.Helper()
	got := r.await(id, r.start(id, function, arguments))
	r.has(got, want...)
	return got
}

func (r *rig) has(got string, want ...string) {
	r.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			r.Errorf("%q is not in\n%s", part, got)
		}
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}
