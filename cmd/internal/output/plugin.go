package output

import (
	"context"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/value"
)

// plugin is an outputter that Brine lacks, which the hook in the local config runs.
type plugin struct {
	pool hook.Pool
	opts *value.Map
}

// findOutputter refuses a name that neither Brine nor the hook has, before any job is sent.
func (p *Printer) findOutputter(config *value.Map) error {
	if p.Name == "" {
		return nil
	}
	err := outputter.Check(p.Name)
	if err == nil || !hook.On(config) {
		return err
	}
	p.plugin = &plugin{opts: config}
	if err = p.plugin.pool.Check(context.Background(), config, hook.Outputter, p.Name); err != nil {
		p.plugin.pool.Retire()
	}
	return err
}

func (p *plugin) format(name string, data any, _ outputter.Options) (string, error) {
	text, err := p.pool.Ask(context.Background(), p.opts, hook.Request{Kind: hook.Outputter, Name: name, Fields: value.MapOf("data", data)})
	if text == nil {
		return "", err
	}
	return strings.TrimRightFunc(value.Str(text), unicode.IsSpace), err
}
