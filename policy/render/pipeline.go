package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/jinja"
)

// job is one file on its way through the renderers.
type job struct {
	*Renderer
	Result
	in     Input
	source *jinja.Output
}

func (r *Renderer) newJob(in Input, text string) *job {
	j := &job{Renderer: r, in: in, Result: Result{file: in.Path}}
	j.start(text)
	return j
}

func (j *job) start(text string) {
	j.source = jinja.Verbatim(jinja.File{Name: j.file, Text: text})
	j.text, j.Data = j.source, text
}

// endLastLine makes a file mean the same with or without its final newline,
// which a block scalar would otherwise show.
func (j *job) endLastLine() {
	if !strings.HasSuffix(j.source.Text, "\n") {
		j.start(j.source.Text + "\n")
	}
}

// stage is one renderer of a pipeline.
type stage struct{ name, arguments string }

// shebang returns what follows the #! of a first line that names renderers.
func shebang(text string) (string, bool) {
	line, _, _ := strings.Cut(text, "\n")
	pipeline, ok := strings.CutPrefix(line, "#!")
	return pipeline, ok && !strings.HasPrefix(pipeline, "/")
}

func (j *job) pipeline() (stages []stage, err error) {
	pipeline, ok := shebang(j.source.Text)
	if !ok {
		pipeline = cmp.Or(j.in.Pipeline, j.Opts.Text("renderer"), "jinja|yaml")
	}
	if format, engine, ok := strings.Cut(strings.TrimSpace(pipeline), "_"); ok && (format == "yaml" || format == "json") {
		pipeline = engine + "|" + format // the old spelling, yaml_jinja
	}
	allowed, barred := value.Strings(j.Opts.Get("renderer_whitelist")), value.Strings(j.Opts.Get("renderer_blacklist"))
	for part := range strings.SplitSeq(pipeline, "|") {
		name, arguments, _ := strings.Cut(strings.TrimSpace(part), " ")
		switch {
		case len(allowed) > 0 && !slices.Contains(allowed, name) || slices.Contains(barred, name):
			j.note("renderer", "the renderer '%s' is skipped, because the configuration does not allow it", name)
		case !builtin(name) && !j.foreign(name):
			return nil, j.source.Blame(0, fmt.Errorf("the renderer '%s' is not supported; use jinja, yaml, json or gpg", name))
		default:
			stages = append(stages, stage{name, strings.TrimSpace(arguments)})
		}
	}
	if stages == nil {
		j.Data = &value.Map{}
	}
	return stages, nil
}

func builtin(name string) bool {
	return slices.Contains([]string{"jinja", "yaml", "json", "gpg"}, name)
}

// fault is an error about the file as a whole.
func (j *job) fault(err error) error { return &Error{Position: Position{File: j.file}, Err: err} }

func (j *job) apply(ctx context.Context, s stage) error {
	if s.name == "gpg" {
		return j.decrypt()
	}
	if !builtin(s.name) {
		return j.runForeign(ctx, s)
	}
	text, ok := j.Data.(string)
	if !ok {
		return j.fault(fmt.Errorf("the renderer '%s' needs text, but follows one that gives data; put it earlier", s.name))
	}
	if text != j.text.Text { // decrypted, so its lines are not to be shown
		j.text = &jinja.Output{Text: text}
	}
	if !utf8.ValidString(text) {
		return j.blame(firstInvalid(text), errors.New("this is not UTF-8; save the file in that encoding"))
	}
	switch {
	case s.name == "yaml":
		return j.loadYAML()
	case s.name == "json":
		return j.loadJSON()
	case s.arguments != "" && s.arguments != "-s":
		return j.source.Blame(0, fmt.Errorf("the jinja renderer has no option '%s'", s.arguments))
	}
	return j.expand(ctx)
}

func firstInvalid(text string) int {
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			return i
		}
	}
	return len(text)
}

// blame returns a fault at an offset of the current text as an error in the source.
func (j *job) blame(offset int, cause error) error {
	if err := j.text.Blame(offset, cause); err.File != "" || err.Line > 0 {
		return err
	}
	return j.fault(cause)
}

func (j *job) decrypt() (err error) {
	if j.Decrypt == nil {
		return j.fault(errors.New("the gpg renderer has no keys here"))
	}
	if j.Data, err = j.Decrypt(j.Data); err != nil {
		return j.fault(err)
	}
	return nil
}

func (j *job) loadYAML() error {
	text := j.text.Text
	data, err := yaml.Load(text)
	if fault, ok := errors.AsType[*yaml.Error](err); ok {
		return j.blameYAML(fault)
	}
	if !value.Truthy(data) {
		data = &value.Map{}
	}
	markOrdered(data)
	j.Data, j.document = data, sync.OnceValues(func() (*yaml.Document, error) { return yaml.Parse(text) })
	return err
}

func markOrdered(data any) {
	if m, ok := data.(*value.Map); ok && !m.Ordered {
		m.Ordered = true
		for _, v := range m.All() {
			markOrdered(v)
		}
	}
	items, _ := value.Items(data)
	for _, item := range items {
		markOrdered(item)
	}
}

func (j *job) loadJSON() (err error) {
	text := j.text.Text
	if strings.HasPrefix(text, "#!") {
		line, _, _ := strings.Cut(text, "\n")
		text = text[len(line):] // an empty line keeps the count right
	}
	if strings.TrimSpace(text) == "" {
		j.Data = &value.Map{}
		return nil
	}
	j.Data, err = pyjson.Load(text)
	if fault, ok := errors.AsType[*pyjson.Error](err); ok {
		return j.blame(j.text.Offset(fault.Line, fault.Column), errors.New("JSON: "+fault.Msg))
	}
	j.document = sync.OnceValues(func() (*yaml.Document, error) { return yaml.Parse(text) }) // JSON is YAML, near enough to locate keys
	return err
}
