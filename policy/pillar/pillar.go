// Package pillar compiles a node's pillar as Salt does: top files, SLS and their
// includes, external sources, overrides and decryption.
//
// Fill in one [Compiler] and call [Compiler.Compile] for each request. All files
// come through [Compiler.Disk], and [Folders] tells which folders that must hold.
// [Compiler.Explain] tells where a value came from.
package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"

	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/merge"
	"github.com/brinemesh/brine/policy/render"
	"github.com/brinemesh/brine/policy/target"
	"github.com/brinemesh/brine/policy/top"
)

// ErrorsKey is the key under which a pillar lists what failed. Nodes run no
// state while it is there.
const ErrorsKey = "_errors"

// Compiler compiles pillar. It is safe for concurrent use, and changes nothing
// that it is given. Only Opts and Disk are required.
type Compiler struct {
	// Opts are Salt's options: pillar_roots, ext_pillar and so on.
	Opts *value.Map
	// Disk holds the folders that Opts names. Its root is "/".
	Disk fs.FS
	// Run runs the commands of cmd_json and cmd_yaml.
	Run func(context.Context, proc.Command) (proc.Result, error)
	// HTTP makes the requests of netbox.
	HTTP func(*http.Request) (*http.Response, error)
	// Hook runs the sources and renderers that Brine lacks, if Opts asks for plugins.
	Hook func(context.Context, hook.Request) (any, error)
	// Decrypt is the gpg renderer.
	Decrypt func(data any) (any, error)

	// Table is what templates can call. To its functions, as in Salt, salt://
	// means Files, the state tree.
	Table *funcs.Table
	Files funcs.Files
	Mine  funcs.Mine
	// Log gets every failure in full.
	Log *slog.Logger

	Host   jinja.Host
	Limits jinja.Limits
	Cache  *jinja.Cache
}

// Request says whose pillar to compile. Only ID is required.
type Request struct {
	ID, Site           string
	Grains             *value.Map
	Saltenv, Pillarenv string
	Override           *value.Map // pillar given with a job
	Extra              *value.Map // Salt's extra_minion_data
	// Previous is the pillar that a masterless node has already. Salt starts
	// from it there, so templates and top files see it, and adds Override last.
	Previous *value.Map
}

// Result is a compiled pillar.
type Result struct {
	// Data belongs to the caller. If anything failed, it has [ErrorsKey].
	Data *value.Map
	// Err holds the failures in full, also those that
	// pillar_safe_render_error keeps from the node.
	Err error
}

// Compile compiles a pillar. If ctx ends, the failure names the source that was
// being read, and gives the context's cause.
func (c *Compiler) Compile(ctx context.Context, request Request) Result {
	return c.newRun(ctx, request).compile()
}

// Top returns the merged top file, as the pillar.show_top runner shows it.
func (c *Compiler) Top(ctx context.Context, request Request) (*value.Map, []error) {
	file, errs := c.newRun(ctx, request).loadTop()
	return file.Value(), errs
}

// run is one compilation.
type run struct {
	*Compiler
	Request
	ctx      context.Context
	log      *slog.Logger
	opts     *value.Map
	data     *value.Map // the pillar that templates see
	roots    *roots
	renderer render.Renderer
	topFile  *top.Pillar
	tops     []*render.Result // the files that topFile was merged from

	strategy   merge.Strategy
	mergeLists bool

	explaining bool
	shown      []any // the failures as the node sees them
	failures   []error
	stopped    bool
}

func (c *Compiler) newRun(ctx context.Context, request Request) *run {
	r := &run{Compiler: c, Request: request, ctx: ctx, data: copyOf(request.Previous)}
	r.Grains = copyOf(r.Grains)
	r.strategy = merge.Strategy(c.Opts.Text("pillar_source_merging_strategy"))
	r.mergeLists = r.enabled("pillar_merge_lists", false)
	if r.Pillarenv == "" && r.enabled("pillarenv_from_saltenv", false) {
		r.Pillarenv = r.Saltenv
	} else if r.Pillarenv == "" {
		r.Pillarenv = r.option("pillarenv", "")
	}
	r.roots = newRoots(c.Disk, c.Opts, r.environment())
	r.opts = r.templateOpts()
	node := &funcs.Node{
		ID: r.ID, Grains: r.Grains, Pillar: r.data, Opts: r.opts,
		Table: c.Table, Files: c.Files, Mine: c.Mine, Log: c.Log,
		Engine: render.Renderer{Decrypt: c.Decrypt, Host: c.Host, Limits: c.Limits, Cache: c.Cache},
	}
	if node.Table == nil {
		node.Table = funcs.NewTable()
	}
	r.log = node.Logger()
	r.renderer = *node.NewCall(ctx).Renderer()
	r.renderer.Files = r.roots
	if hook.On(c.Opts) {
		r.renderer.Plugin = r.renderByPlugin
	}
	return r
}

func copyOf(m *value.Map) *value.Map {
	if m.Len() == 0 {
		return &value.Map{}
	}
	return value.Copy(m).(*value.Map)
}

func (r *run) enabled(key string, fallback bool) bool {
	if v, ok := r.Opts.Lookup(key); ok {
		return value.Truthy(v)
	}
	return fallback
}

func (r *run) option(key, fallback string) string {
	if v := r.Opts.Get(key); value.Truthy(v) {
		return value.Str(v)
	}
	return fallback
}

// environment is the name that __env__ stands for.
func (r *run) environment() string {
	return cmp.Or(r.Pillarenv, r.Saltenv, r.option("saltenv", "base"))
}

func (r *run) templateOpts() *value.Map {
	opts := r.Opts.Clone()
	opts.Delete("pillar")
	opts.Delete("grains")
	opts = copyOf(opts)
	opts.Update(value.MapOf(
		"id", r.ID, "minion_id", r.ID, "grains", r.Grains, "file_client", "local", "pillar_roots", r.roots.value(),
		"saltenv", orNone(cmp.Or(r.Saltenv, r.option("saltenv", ""))), "pillarenv", orNone(r.Pillarenv)))
	return opts
}

func orNone(s string) any {
	if s == "" {
		return nil
	}
	return s
}

func (r *run) node() target.Facts {
	return target.Facts{Name: r.ID, Place: r.Site, GrainData: r.Grains, PillarData: r.data}
}

func (r *run) compile() Result {
	whole := r.assemble()
	return Result{Data: whole.data, Err: errors.Join(r.failures...)}
}

// assemble merges every source, in Salt's order.
func (r *run) assemble() merged {
	var topErrs []error
	r.topFile, topErrs = r.loadTop()
	override := r.single("the pillar given with the job", r.Override)
	early := override
	if r.Previous != nil {
		early = merged{}
	}
	whole := merged{data: r.data}
	if r.enabled("ext_pillar_first", false) {
		ext := early.copy()
		r.addExternal(&ext)
		whole.replace(ext)
		r.merge(&whole, r.fromFiles(early))
	} else {
		whole.replace(r.fromFiles(early))
		r.merge(&whole, early)
		r.addExternal(&whole)
	}
	for _, err := range topErrs {
		r.failInTop(err)
	}
	if r.enabled("pillar_opts", false) {
		opts := copyOf(r.opts)
		opts.Set("saltversion", r.option("saltversion", funcs.SaltVersion))
		whole.replace(r.single("pillar_opts", value.MapOf("master", opts)))
	}
	r.merge(&whole, override)
	r.decrypt(whole.data)
	if r.shown != nil {
		whole.data.Set(ErrorsKey, value.NewList(r.shown...))
	}
	return whole
}

// fail records a failure whose text the node may see.
func (r *run) fail(err error) { r.record(err.Error(), err) }

func (r *run) failf(format string, args ...any) { r.fail(fmt.Errorf(format, args...)) }

// failQuietly records a failure whose cause may quote other nodes' secrets.
func (r *run) failQuietly(summary, joint string, cause error) {
	if r.ctx.Err() != nil {
		r.failf("%s: %w", summary, context.Cause(r.ctx))
		return
	}
	err := fmt.Errorf("%s%s%w", summary, joint, cause)
	if r.enabled("pillar_safe_render_error", true) {
		r.record(summary+". Please see master log for details.", err)
	} else {
		r.fail(err)
	}
}

// record keeps a failure. Once the context has ended, one is enough.
func (r *run) record(shown string, err error) {
	if r.stopped {
		return
	}
	r.stopped = r.ctx.Err() != nil
	r.shown, r.failures = append(r.shown, shown), append(r.failures, err)
	r.log.ErrorContext(r.ctx, "pillar failed to render", "node", r.ID, "error", err)
}
