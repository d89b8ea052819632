package pillars

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/gpg"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/pillar"
)

// rendering is one render in progress. Its context carries it to the functions
// and runners that its templates call.
type rendering struct {
	view *View
	// depth is 1, or 2 for a pillar that another's template asked for.
	depth int
	uses
}

// uses is what a render read, beside its request and the pillar sources.
type uses struct {
	states bool // the state tree
	world  bool // a command or a runner, for all one can tell
}

type renderingKey struct{}

func renderingOf(ctx context.Context) *rendering {
	r, _ := ctx.Value(renderingKey{}).(*rendering)
	return r
}

// depthOf counts the renders that ctx is inside.
func depthOf(ctx context.Context) int {
	if r := renderingOf(ctx); r != nil {
		return r.depth
	}
	return 0
}

// maxDepth ends the chain of templates that ask about other nodes' pillar.
const maxDepth = 2

var errTooDeep = errors.New("a pillar that is rendered for another's template cannot ask for a third")

// compile calls fn with a compiler, in the sandbox and under the time limit. The
// error is the context's, if that ended first: nobody waits for the outcome then.
func (v *View) compile(ctx context.Context, id string, fn func(context.Context, *pillar.Compiler)) (uses, error) {
	r := &rendering{view: v, depth: depthOf(ctx) + 1}
	if r.depth > maxDepth {
		return uses{}, errTooDeep
	}
	if r.depth == 1 { // an inner render works in the slot of the outer one
		release, err := v.service.slots.take(ctx, id)
		if err != nil {
			return uses{}, fmt.Errorf("wait to render the pillar of %s: %w", id, err)
		}
		defer release()
	}
	limited := context.WithValue(ctx, renderingKey{}, r)
	if limit := v.Settings().BrinePillarTimeout; limit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(limited, limit,
			fmt.Errorf("the pillar was still not ready after %v; make this source faster, or raise brine_pillar_timeout", limit))
		defer cancel()
	}
	fn(limited, r.compiler())
	return r.uses, context.Cause(ctx)
}

func (r *rendering) compiler() *pillar.Compiler {
	s, revision := r.view.service, r.view.revision
	c := &pillar.Compiler{
		Opts: revision.Settings.Opts, Disk: revision.Disk, Run: r.run, HTTP: r.fetch, Hook: r.ask,
		Table: s.sandboxed, Files: stateFiles{revision.States, &r.uses}, Log: s.config.Log,
		Host: jinja.Host{Now: time.Now, Random: rand.Reader, Disk: sourceDisk{r.view}}, Cache: s.templates,
	}
	if revision.Settings.BrineTemplateCommands {
		c.Table, r.world = s.trusted, true
	}
	if s.config.Keys != nil {
		c.Decrypt = gpg.Renderer(c.Opts, s.config.Keys)
	}
	return c
}

// run runs a command of ext_pillar, which the master's own config names.
func (r *rendering) run(ctx context.Context, command proc.Command) (proc.Result, error) {
	r.world = true
	return proc.Run(ctx, command)
}

// fetch makes a request of ext_pillar, to an address that the master's own config names.
func (r *rendering) fetch(request *http.Request) (*http.Response, error) {
	r.world = true
	return http.DefaultClient.Do(request)
}

// ask has a plugin answer, which may read anything.
func (r *rendering) ask(ctx context.Context, request hook.Request) (any, error) {
	r.world = true
	return r.view.service.config.Hook.Ask(ctx, r.view.Settings().Opts, request)
}

// stateFiles is the state tree, as functions read it.
type stateFiles struct {
	tree *tree.Tree
	uses *uses
}

func (f stateFiles) use() *tree.Tree {
	if f.uses != nil {
		f.uses.states = true
	}
	return f.tree
}

func (f stateFiles) Envs(context.Context) ([]string, error) { return f.use().Envs(), nil }

func (f stateFiles) List(_ context.Context, env string) ([]string, error) {
	return f.use().List(env, "").Files, nil
}

func (f stateFiles) Read(ctx context.Context, env, path string) ([]byte, error) {
	return f.use().ReadFile(ctx, env, path)
}

// rendered is a pillar, ready to be sent.
type rendered struct {
	packed value.Packed
	err    error // why it has "_errors"
	uses
}

func (v *View) render(ctx context.Context, request pillar.Request) (got rendered, err error) {
	var result pillar.Result
	got.uses, err = v.compile(ctx, request.ID, func(ctx context.Context, c *pillar.Compiler) { result = c.Compile(ctx, request) })
	if err != nil {
		return rendered{}, err
	}
	got.err = result.Err
	if got.packed, err = value.Pack(result.Data); err == nil && len(got.packed) > MaxSize {
		err = fmt.Errorf("it has %d bytes, and the limit is %d MiB; serve large files from the state tree", len(got.packed), MaxSize>>20)
	}
	if err == nil {
		return got, nil
	}
	got.err = fmt.Errorf("the pillar cannot be sent: %w", err)
	v.service.config.Log.ErrorContext(ctx, "pillar failed to render", "node", request.ID, "error", got.err)
	got.packed, err = value.Pack(value.MapOf(pillar.ErrorsKey, []string{got.err.Error()}))
	return got, err
}
