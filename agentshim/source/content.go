package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/textedit"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/render"
)

// MaxDiff is the size of the largest text whose changes are shown line by line.
const MaxDiff = 8 << 20

// Content is what a file holds: the file at Path or, without one, Text.
type Content struct {
	Path, Text string
	Mode       hostfs.Mode // the source's own, if it has one
}

// Open starts reading.
func (c Content) Open() (io.ReadCloser, error) {
	if c.Path == "" {
		return io.NopCloser(strings.NewReader(c.Text)), nil
	}
	return hostfs.Open(c.Path)
}

// Read returns it whole, up to [hostfs.MaxRead] bytes.
func (c Content) Read() (string, error) {
	if c.Path == "" {
		return c.Text, nil
	}
	return hostfs.Read(c.Path)
}

// Put hands the content to [hostfs.Write] or [hostfs.Replace].
func (c Content) Put(write func(string, io.Reader, hostfs.Perms) error, path string, p hostfs.Perms) error {
	r, err := c.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return write(path, r, p)
}

// Equal compares the bytes.
func (c Content) Equal(other Content) (bool, error) {
	a, err := c.Open()
	if err != nil {
		return false, err
	}
	defer a.Close()
	b, err := other.Open()
	if err != nil {
		return false, err
	}
	defer b.Close()
	var x, y bytes.Buffer
	for {
		x.Reset()
		y.Reset()
		_, errA := x.ReadFrom(io.LimitReader(a, 1<<16))
		_, errB := y.ReadFrom(io.LimitReader(b, 1<<16))
		if err := errors.Join(errA, errB); err != nil || !bytes.Equal(x.Bytes(), y.Bytes()) {
			return false, err
		}
		if x.Len() == 0 {
			return true, nil
		}
	}
}

// Diff shows, as Salt's states do, what replacing c with other would change. It
// is empty only if they are equal.
func (c Content) Diff(other Content) (string, error) {
	if same, err := c.Equal(other); same || err != nil {
		return "", err
	}
	before, errA := c.head()
	after, errB := other.head()
	if kinds := textedit.BinaryDiff(before, after); kinds != "" || errA != nil || errB != nil {
		return kinds, errors.Join(errA, errB)
	}
	if max(len(before), len(after)) > MaxDiff {
		return fmt.Sprintf("Replace text file of more than %d MiB", MaxDiff>>20), nil
	}
	return textedit.Diff(before, after), nil
}

func (c Content) head() (string, error) {
	r, err := c.Open()
	if err != nil {
		return "", err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, MaxDiff+1))
	return string(data), err
}

// CheckTemplate refuses every engine but jinja and py.
func CheckTemplate(engine any) error {
	if value.Truthy(engine) && engine != "jinja" && engine != "py" {
		return fmt.Errorf("the template '%s' is not supported; use jinja or py", value.Str(engine))
	}
	return nil
}

// Render treats content, which r names, as a template for an engine. Of the maps
// of variables, the later win.
func (r Ref) Render(c *funcs.Call, engine any, content Content, variables ...*value.Map) (Content, error) {
	text, err := content.Read()
	if err != nil {
		return content, err
	}
	context := &value.Map{}
	for _, more := range variables {
		context.Update(more)
	}
	if engine == "py" {
		context.Update(value.MapOf("context", context.Clone(), "saltenv", r.Env))
		returned, err := c.Invoke("extension.render", []any{text, context}, nil)
		return Content{Text: value.Text(returned), Mode: content.Mode}, err
	}
	in := render.Input{Saltenv: r.Env, Path: r.String(), Source: []byte(text), Context: value.Copy(context).(*value.Map)}
	if r.Where() == Tree {
		in.Path, _, _ = builtin.ParseSource(r.URL, r.Env)
	}
	text, err = c.Renderer().Text(c.Ctx, in)
	return Content{Text: text, Mode: content.Mode}, err
}
