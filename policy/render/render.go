// Package render is Salt's renderer pipeline: it turns an SLS, a top file or a
// file template into data or text, by way of jinja, yaml, json and gpg.
//
// Fill in a [Renderer] for one node, then call [Renderer.Render] for data or
// [Renderer.Text] for a managed file. Failures are an [*Error], which names the
// place in the source even when it was the rendered YAML that broke.
package render

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/jinja"
)

// Files is where templates are read from.
type Files interface {
	// Read gives a file's bytes, or an error that wraps fs.ErrNotExist.
	Read(ctx context.Context, saltenv, path string) ([]byte, error)
}

// Error is a failure at a place in a source file.
type Error = jinja.Error

// Position is a place in a source file.
type Position = jinja.Position

// Renderer renders files for one node. Every field is optional.
type Renderer struct {
	Files     Files
	Functions jinja.Functions
	// Templates see these three and can change them, as in Salt. Opts also
	// gives renderer, renderer_blacklist, renderer_whitelist, jinja_env,
	// jinja_sls_env and allow_undefined.
	Opts, Grains, Pillar *value.Map
	// Decrypt is the gpg renderer: it returns data with its ciphertexts replaced.
	Decrypt func(data any) (any, error)
	// Plugin runs the renderers that Brine lacks.
	Plugin func(context.Context, PluginInput) (any, error)

	Host   jinja.Host
	Limits jinja.Limits
	// Cache should be one [jinja.NewCache] for the whole process.
	Cache *jinja.Cache
	// Guide, if set, chooses the branches of templates.
	Guide jinja.Guide
}

// Detached returns a renderer whose templates have their own copy of grains and
// pillar. That is how Salt renders states: what one template changes there, the
// next one sees, but salt['pillar.get'] does not.
func (r *Renderer) Detached() *Renderer {
	detached := *r
	detached.Grains = value.Copy(r.Grains.Clone()).(*value.Map)
	detached.Pillar = value.Copy(r.Pillar.Clone()).(*value.Map)
	return &detached
}

// Input is one thing to render.
type Input struct {
	Saltenv string
	// SLS is the dotted name, or "" for a top file or a file template.
	SLS string
	// Path is the file's place in Saltenv, such as "web/init.sls". It names the
	// file in errors, and gives tpldir and its kin.
	Path string
	// Source is the content. If it is nil, Path is read from Files.
	Source []byte
	// FullPath is what templates see as tplpath. It defaults to Path.
	FullPath string
	// Context holds more variables, which win over the usual ones.
	Context *value.Map
	// Pipeline applies if the file has no shebang line. It defaults to the
	// renderer option, and that to "jinja|yaml".
	Pipeline string
	// Filter, if set, may replace what Jinja gave before the next renderer reads it.
	Filter func(*jinja.Output) *jinja.Output
}

// Result is what a file rendered to. Its methods serve one goroutine.
type Result struct {
	// Data is a string if the pipeline ends in text. Maps from the yaml
	// renderer are marked as ordered.
	Data any

	file     string
	text     *jinja.Output // what the yaml or json renderer read
	document func() (*yaml.Document, error)
	notes    []Warning
}

// Render runs a file through its pipeline. A file of nothing but whitespace
// gives an empty map. A missing file gives an error that wraps fs.ErrNotExist.
func (r *Renderer) Render(ctx context.Context, in Input) (*Result, error) {
	source, err := r.read(ctx, in)
	if err != nil {
		return nil, err
	}
	j := r.newJob(in, textfile.Clean(source))
	if strings.TrimSpace(j.source.Text) == "" {
		j.Data = &value.Map{}
		return &j.Result, nil
	}
	stages, err := j.pipeline()
	if err != nil {
		return nil, err
	}
	if in.Source == nil && slices.ContainsFunc(stages, func(s stage) bool { return s.name == "yaml" }) {
		j.endLastLine()
	}
	for _, s := range stages {
		if err := j.apply(ctx, s); err != nil {
			return nil, err
		}
	}
	return &j.Result, nil
}

// IsMissing reports whether an error is that of a missing file, as opposed to
// one of a file that imports a missing one.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) && !errors.As(err, new(*Error))
}

// Text renders a managed file with Jinja alone; a shebang line means nothing
// there. As in Salt, a byte order mark stays, and a binary file is left as it is.
func (r *Renderer) Text(ctx context.Context, in Input) (string, error) {
	output, err := r.Output(ctx, in)
	if err != nil {
		return "", err
	}
	return output.Text, nil
}

// Output is [Renderer.Text] with the origin of each part of the text.
func (r *Renderer) Output(ctx context.Context, in Input) (*jinja.Output, error) {
	source, err := r.read(ctx, in)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(source) && slices.Contains(source, 0) {
		return &jinja.Output{Text: string(source)}, nil
	}
	j := r.newJob(in, strings.ReplaceAll(string(source), "\r\n", "\n"))
	if err := j.apply(ctx, stage{name: "jinja"}); err != nil {
		return nil, err
	}
	return j.text, nil
}

// Check reports a syntax error in a template without rendering it.
func (r *Renderer) Check(ctx context.Context, in Input) error {
	source, err := r.read(ctx, in)
	if err != nil {
		return err
	}
	env, file, err := r.newJob(in, textfile.Clean(source)).template(ctx)
	if err != nil {
		return err
	}
	return env.Check(ctx, file)
}

func (r *Renderer) read(ctx context.Context, in Input) ([]byte, error) {
	switch {
	case in.Source != nil:
		return in.Source, nil
	case r.Files == nil:
		return nil, &fs.PathError{Op: "read", Path: in.Path, Err: fs.ErrNotExist}
	}
	return r.Files.Read(ctx, cmp.Or(in.Saltenv, "base"), in.Path)
}
