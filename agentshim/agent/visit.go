package agent

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"

	"github.com/brinemesh/brine/agentshim/local"
	"github.com/brinemesh/brine/agentshim/siteclient"
	"github.com/brinemesh/brine/agentshim/sitefuncs"
	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

// Visit serves the relay that has started this program over SSH, until that hangs
// up, which also ends its job. It keeps its cache beside the program, and reads
// nothing of a minion that the host may have.
func Visit(ctx context.Context, in io.Reader, out io.Writer) error {
	if _, err := fmt.Fprintln(out, agentwire.VisitReady); err != nil {
		return err
	}
	conn, err := link.Over(ctx, in, out, false, agentwire.LinkOptions())
	if err != nil {
		return err
	}
	run := func(ctx context.Context, _ *x509.Certificate, visit agentwire.Visit) (endpoint.Result, error) {
		known, err := visitFacts(ctx, siteclient.Over(conn), visit)
		if err != nil {
			return jobrun.NotRun(visit.Job, err), nil
		}
		return jobrun.Execute(ctx, known.forJob(ctx), visit.Job), nil
	}
	_ = link.Mux{agentwire.VisitCall: link.Handle(run)}.Serve(ctx, conn) // every visit ends by hanging up
	return nil
}

func visitFacts(ctx context.Context, site *siteclient.Client, visit agentwire.Visit) (*facts, error) {
	conf, err := visitConfig(visit)
	if err != nil {
		return nil, err
	}
	host, err := local.Host(ctx, conf, local.Table(sitefuncs.All(site)), slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	host.PlainPillar = !value.Truthy(conf.Opts.Get("pillar_mask_output")) || !conf.IsSet("pillar_mask_output")
	known := newFacts(host, conf, site)
	return known, known.refreshPillar(ctx)
}

func visitConfig(visit agentwire.Visit) (*saltconf.Minion, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(filepath.Dir(program), "user-"+strconv.Itoa(os.Getuid())) // sudo may come and go
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	given, err := yaml.Load(visit.Options)
	if err != nil {
		return nil, fmt.Errorf("minion_opts: %w", err)
	}
	options, _ := given.(*value.Map)
	options = options.Clone()
	options.Update(value.MapOf("id", visit.ID, "root_dir", dir))
	var settings []saltconf.Setting
	for key, v := range options.All() {
		settings = append(settings, saltconf.Setting{Key: value.Str(key), Value: v})
	}
	conf, err := saltconf.ReadMinion(dir, settings...)
	if err != nil {
		return nil, err
	}
	return conf, conf.CheckAgent()
}
