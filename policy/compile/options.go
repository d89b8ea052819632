package compile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/merge"
)

// Options are the arguments that Salt's state functions share. Embed them in
// the arguments of a [funcs.Define].
type Options struct {
	Saltenv   string         `arg:"saltenv,keyword" help:"Environment to take the states from."`
	Pillarenv funcs.Optional `arg:"pillarenv,keyword" help:"Environment to take the pillar from."`
	Pillar    any            `arg:"pillar,keyword" help:"Data to merge over the pillar."`
	PillarEnc string         `arg:"pillar_enc,keyword" help:"With gpg, decrypt that data first."`
	Test      any            `arg:"test,keyword" help:"What templates see as opts['test']."`
	Force     bool           `arg:"force,keyword" help:"Carry on although the pillar failed to render."`
}

// PillarError reports a pillar that failed to render, on which no state may rest.
type PillarError struct{ Messages []string }

func (e *PillarError) Error() string {
	return "Pillar failed to render with the following messages:\n" + strings.Join(e.Messages, "\n")
}

// Compiler returns a compiler for a copy of c's node, with the environments
// and the pillar that o asks for. The error may be a [*PillarError].
func (o Options) Compiler(c *funcs.Call) (*Compiler, error) {
	c = c.As(c.Copy())
	if err := takeMasterOptions(c); err != nil {
		return nil, err
	}
	held := c.Opts.Text("pillarenv")
	if err := o.configure(c); err != nil {
		return nil, err
	}
	override, err := o.override(c)
	if err != nil {
		return nil, err
	}
	// salt-call has only just compiled its pillar; a daemon's may be old.
	current := c.Opts.Text("__cli") == "salt-call" && c.Opts.Text("pillarenv") == held && override.Len() == 0
	if !current {
		if err := refreshPillar(c, override); err != nil {
			return nil, err
		}
	}
	c.Opts.Set("pillar", c.Pillar)
	if failures := c.Pillar.Get("_errors"); value.Truthy(failures) && !o.Force {
		return nil, &PillarError{value.Strings(failures)}
	}
	compiler := New(c)
	compiler.override = override
	return compiler, nil
}

// RefreshPillar compiles the pillar of [Compiler.Call]'s node anew. The error
// may be a [*PillarError].
func (c *Compiler) RefreshPillar() error {
	if err := refreshPillar(c.call, c.override); err != nil {
		return err
	}
	c.call.Opts.Set("pillar", c.call.Pillar)
	if failures := c.call.Pillar.Get("_errors"); value.Truthy(failures) {
		return &PillarError{value.Strings(failures)}
	}
	return nil
}

func refreshPillar(c *funcs.Call, override *value.Map) error {
	if c.FreshPillar != nil {
		fresh, err := c.FreshPillar(c.Ctx, c.Opts.Text("pillarenv"), override)
		if err != nil {
			return err
		}
		c.Pillar = fresh
	}
	if override.Len() > 0 {
		strategy := merge.Strategy(c.Opts.Text("pillar_source_merging_strategy"))
		c.Pillar = merge.Merge(c.Pillar, override, strategy, value.Truthy(c.Opts.Get("pillar_merge_lists")))
	}
	return nil
}

// takeMasterOptions lets the master that serves a tree say how it is compiled.
func takeMasterOptions(c *funcs.Call) error {
	served, ok := c.Files.(funcs.ServedFiles)
	if !ok {
		return nil
	}
	options, err := served.Options(c.Ctx)
	for key, v := range options.All() {
		if eitherSide := key == "state_events" || key == "state_aggregate"; !eitherSide || !value.Truthy(c.Opts.Get(key.(string))) {
			c.Opts.Set(key, v)
		}
	}
	return err
}

func (o Options) configure(c *funcs.Call) error {
	c.Opts.Set("state_top", "salt://"+topPath(c.Opts))
	if o.Saltenv != "" {
		if value.Truthy(c.Opts.Get("lock_saltenv")) && o.Saltenv != c.Opts.Text("saltenv") {
			return errors.New("lock_saltenv is enabled, saltenv cannot be changed")
		}
		c.Opts.Set("saltenv", o.Saltenv)
	}
	switch {
	case o.Pillarenv.Value != nil:
		c.Opts.Set("pillarenv", value.Str(o.Pillarenv.Value))
	case o.Pillarenv.Given:
		c.Opts.Set("pillarenv", nil)
	case o.Saltenv != "" && value.Truthy(c.Opts.Get("pillarenv_from_saltenv")):
		c.Opts.Set("pillarenv", o.Saltenv)
	}
	if o.Test != nil {
		c.Opts.Set("test", o.Test != false)
	} else if c.Grains.Get("test") == true || c.Pillar.Get("test") == true {
		c.Opts.Set("test", true)
	}
	return nil
}

// override returns a copy of the pillar given with the job, decrypted.
func (o Options) override(c *funcs.Call) (_ *value.Map, err error) {
	data := value.Copy(o.Pillar)
	if o.PillarEnc != "" && data != nil {
		if !strings.EqualFold(o.PillarEnc, "gpg") || c.Engine.Decrypt == nil {
			return nil, fmt.Errorf("pillar_enc '%s' is not supported here; gpg is, on a node that has the keyring", o.PillarEnc)
		}
		data, err = c.Engine.Decrypt(data)
		if text, ok := data.(string); ok && err == nil {
			data, err = yaml.Load(text)
		}
		if err != nil {
			return nil, fmt.Errorf("decrypt the pillar given with the job: %w", err)
		}
	}
	override, ok := data.(*value.Map)
	if !ok && data != nil {
		return nil, errors.New(`pillar data must be formatted as a dictionary, as in pillar='{"key": "value"}'`)
	}
	return override, nil
}
