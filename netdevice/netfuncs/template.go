package netfuncs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/merge"
	"github.com/brinemesh/brine/policy/render"
)

type templateArgs struct {
	Names      any        `arg:"template_name" help:"A salt:// address of the template, or a list of them."`
	Source     string     `arg:"template_source" help:"The template itself. It wins over template_name."`
	Context    *value.Map `arg:"context" help:"Variables for the template."`
	Defaults   *value.Map `arg:"defaults" help:"Variables that context overrides."`
	Engine     string     `arg:"template_engine" default:"jinja" help:"Only jinja."`
	Saltenv    string     `arg:"saltenv" help:"Environment of the templates."`
	Hash       any        `arg:"template_hash" help:"Makes no difference to a salt:// address, as in Salt."`
	HashName   any        `arg:"template_hash_name" help:"Makes no difference to a salt:// address, as in Salt."`
	SkipVerify any        `arg:"skip_verify" help:"Makes no difference to a salt:// address, as in Salt."`
}

// Check implements [state.Checker].
func (a templateArgs) Check() error {
	if a.Engine != "jinja" {
		return fmt.Errorf("template_engine %.40q is not supported; only jinja is", a.Engine)
	}
	return nil
}

func (a templateArgs) render(c *funcs.Call, env string, more *value.Map) (string, error) {
	if err := a.Check(); err != nil {
		return "", err
	}
	if more.Has("force_reconnect") {
		return "", errors.New("force_reconnect is not supported: a device is reached as its pillar says")
	}
	given := a.Context.Clone()
	given.Update(more)
	variables := value.Copy(a.Defaults.Clone()).(*value.Map)
	merge.Update(variables, given, false)
	env = cmp.Or(a.Saltenv, env)
	if a.Source != "" {
		return renderLines(c, render.Input{Saltenv: env, Path: "template_source", Source: []byte(a.Source), Context: variables})
	}
	if !value.Truthy(a.Names) {
		return "", errors.New("give the template as template_name=salt://… or as template_source")
	}
	var whole strings.Builder
	for _, name := range value.Listed(a.Names) {
		source, err := builtin.ReadSource(c, value.Str(name), env)
		if err != nil {
			return "", err
		}
		path, env, _ := builtin.ParseSource(value.Str(name), env)
		text, err := renderLines(c, render.Input{Saltenv: env, Path: path, Source: source, Context: variables})
		if err != nil {
			return "", err
		}
		if whole.WriteString(text); !strings.HasSuffix(text, "\n") {
			whole.WriteString("\n")
		}
	}
	return whole.String(), nil
}
