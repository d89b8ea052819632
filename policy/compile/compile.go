// Package compile is Salt's state compiler: it turns SLS files into the list of
// states to run, in order.
//
// The steps, of which a caller takes those that it needs:
//
//  1. [New] or [Options.Compiler] makes a compiler for one node.
//  2. [Compiler.Top] reads the top files, or [Compiler.Select] names SLS.
//  3. [Compiler.Load] renders them and what they include, into a [High].
//  4. [High.Plan] applies extend, use, the _in requisites and exclude, expands
//     names, resolves requisites and sorts, into a [Plan].
//
// Faults in the states are reported together, as [Problems]. Each problem,
// state and argument can tell its place in the source.
package compile

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/render"
)

// Limits on one compilation.
const (
	// MaxIncludeDepth is the longest chain of SLS that include each other.
	MaxIncludeDepth = 500
	// MaxLinks is the number of pairs of states that requisites may join.
	MaxLinks = 2_000_000
)

// Compiler compiles states for one node, and serves one goroutine. It renders
// each SLS once, however often it is loaded.
type Compiler struct {
	// CanWatch tells whether a state module has a mod_watch; in those that do
	// not, watch means require. It starts as Salt's own list.
	CanWatch func(module string) bool
	// Render, if set, renders the tree's files in place of the node's own renderer.
	Render func(context.Context, render.Input) (*render.Result, error)

	call     *funcs.Call
	override *value.Map // the pillar given with the job
	renderer *render.Renderer
	files    map[Name]*File
	listings map[string][]string
}

// New returns a compiler that reads the files, options, grains and pillar of
// c's node as they are.
func New(c *funcs.Call) *Compiler {
	return &Compiler{
		CanWatch: canWatch, call: c, renderer: c.Apart().Renderer().Detached(),
		files: map[Name]*File{}, listings: map[string][]string{},
	}
}

func canWatch(module string) bool {
	return slices.Contains([]string{"at", "cmd", "etcd", "event", "module", "mount", "pkg", "service", "test"}, module)
}

// Call returns the call whose node the compiler works for.
func (c *Compiler) Call() *funcs.Call { return c.call }

// Name is an SLS in an environment.
type Name struct{ Env, SLS string }

func (n Name) String() string { return n.Env + ":" + n.SLS }

// File is a rendered SLS.
type File struct {
	Name
	// Path is the file's place in its environment, such as "web/init.sls".
	Path string
	// Result is nil if Err is not, and for data that came from no file. It must
	// not be changed.
	Result *render.Result
	Err    error

	call   *funcs.Call
	source []byte // of a file that is not in the tree
}

// Line returns the line at a position in the file or in one that it imports.
func (f *File) Line(at render.Position) string {
	if f == nil || at.Line == 0 {
		return ""
	}
	if f.source != nil && at.File == f.Path {
		return textfile.Line(f.source, at.Line)
	}
	source, _ := f.call.Files.Read(f.call.Ctx, f.Env, at.File) // a message can do without
	return textfile.Line(source, at.Line)
}

// Select names SLS, or globs of them, in the environment of the option saltenv.
func (c *Compiler) Select(patterns ...string) []Name {
	names := make([]Name, len(patterns))
	for i, pattern := range patterns {
		names[i] = Name{c.env(), pattern}
	}
	return names
}

func (c *Compiler) env() string { return cmp.Or(c.call.Opts.Text("saltenv"), "base") }

// Envs lists the environments that are served.
func (c *Compiler) Envs() ([]string, error) {
	if c.call.Files == nil {
		return nil, funcs.ErrNoFiles
	}
	return c.call.Files.Envs(c.call.Ctx)
}

// States lists the dotted names of an environment's SLS, sorted.
func (c *Compiler) States(env string) ([]string, error) {
	if names, ok := c.listings[env]; ok {
		return names, nil
	}
	if c.call.Files == nil {
		return nil, funcs.ErrNoFiles
	}
	files, err := c.call.Files.List(c.call.Ctx, env)
	if err != nil {
		return nil, fmt.Errorf("list the files of saltenv '%s': %w", env, err)
	}
	c.listings[env] = funcs.StateNames(files)
	return c.listings[env], nil
}

// File renders an SLS. It returns nil if there is none.
func (c *Compiler) File(name Name) *File {
	f, ok := c.files[name]
	if !ok {
		f = c.renderFirst(name, slsPaths(name.SLS)...)
		c.files[name] = f
	}
	return f
}

func slsPaths(sls string) []string {
	stem := strings.ReplaceAll(sls, ".", "/")
	return []string{stem + ".sls", stem + "/init.sls"}
}

// renderFirst renders the first of paths that exists, or returns nil.
func (c *Compiler) renderFirst(name Name, paths ...string) *File {
	if c.call.Files == nil {
		return &File{Name: name, Err: funcs.ErrNoFiles}
	}
	renderFile := c.Render
	if renderFile == nil {
		renderFile = c.renderer.Render
	}
	for _, p := range paths {
		f := &File{Name: name, Path: path.Clean("/" + p)[1:], call: c.call}
		f.Result, f.Err = renderFile(c.call.Ctx, render.Input{
			Saltenv: name.Env, SLS: name.SLS, Path: f.Path,
			FullPath: path.Join(c.call.Opts.Text("cachedir"), "files", name.Env, f.Path),
		})
		if !render.IsMissing(f.Err) {
			return f
		}
	}
	return nil
}

// setting reads an option that holds one word or a list of them.
func (c *Compiler) setting(key string) []string {
	if word, ok := c.call.Opts.Get(key).(string); ok {
		return []string{word}
	}
	return value.Strings(c.call.Opts.Get(key))
}
