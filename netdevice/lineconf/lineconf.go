// Package lineconf configures devices that apply each line as it is typed and
// have no candidate: FRR, IOS and NX-OS. The preview is worked out from the
// running configuration, and a change is undone by typing its opposite.
//
// A driver's session embeds a [Device].
package lineconf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/conftree"
	"github.com/brinemesh/brine/netdevice/driver"
)

// Dialect is what differs between such devices.
type Dialect struct {
	Platform func() *cli.Platform
	// Volatile matches the lines of `show running-config` that change by themselves, with their newlines.
	Volatile func() *regexp.Regexp
	// Whole matches a running configuration that was not cut short.
	Whole func() *regexp.Regexp
	// Kept, if set, matches the top-level lines that a replace need not repeat.
	Kept func() *regexp.Regexp
	// Forbidden matches the lines that would do more than configure.
	Forbidden func() *regexp.Regexp
	// Unshown, if set, matches settings that may be in force here although the configuration has no line for them.
	Unshown func() *regexp.Regexp
}

const configure = "configure terminal"

// ErrNoReplace marks a [Device.Replace] that could not start, and so changed nothing.
var ErrNoReplace = errors.New("the device cannot replace its configuration")

// Device is a [driver.Configurer] and a [driver.ConfigGetter] on a command line.
type Device struct {
	cli.Terminal
	Dialect *Dialect
	// Enter, if set, starts a merge in place of `configure terminal`.
	Enter string
	// Replace, if set, has the device replace its whole configuration by itself.
	Replace func(ctx context.Context, text string) error
}

// Config reads the running and startup configurations.
func (d *Device) Config(ctx context.Context, source string) (driver.Config, error) {
	return driver.ReadConfig(source, map[string]func() (string, error){
		"running": func() (string, error) { return d.Snapshot(ctx) },
		"startup": func() (string, error) { return d.CLI(ctx, "show startup-config") },
	})
}

// Snapshot reads the running configuration.
func (d *Device) Snapshot(ctx context.Context) (string, error) {
	text, err := d.CLI(ctx, "show running-config")
	if err != nil {
		return "", err
	}
	if !d.Dialect.Whole().MatchString(text) {
		return "", errors.New("the device printed only part of its running configuration; check that the user may read all of it")
	}
	return strings.TrimSpace(d.Dialect.Volatile().ReplaceAllString(text, "")) + "\n", nil
}

func (d *Device) running(ctx context.Context) (*conftree.Node, string, error) {
	text, err := d.Snapshot(ctx)
	if err != nil {
		return nil, "", err
	}
	tree, err := conftree.Parse(text)
	return tree, text, err
}

// Parse reads a change, and refuses it whole if one of its lines must not be typed.
func (d *Dialect) Parse(text string) (*conftree.Node, error) {
	change, err := conftree.Parse(text)
	if err != nil {
		return nil, err
	}
	return change, change.Walk(func(n *conftree.Node) error {
		if header, _, _ := strings.Cut(n.Line, "\n"); d.Forbidden().MatchString(header) {
			return fmt.Errorf("nothing was sent: `%s` is a command, not configuration; remove it, or use net.cli", confmask.Mask(header))
		}
		return d.Platform().Check(n.Line)
	})
}

// Diff foresees a change without entering the configuration mode.
func (d *Device) Diff(ctx context.Context, c driver.Change) (string, error) {
	change, err := d.Dialect.Parse(c.Text)
	if err != nil {
		return "", err
	}
	running, _, err := d.running(ctx)
	if err != nil {
		return "", err
	}
	if c.Replace {
		return format(d.replacing(running, change)), nil
	}
	var unshown *regexp.Regexp
	if d.Dialect.Unshown != nil {
		unshown = d.Dialect.Unshown()
	}
	return format(conftree.Merge(running, change, unshown)), nil
}

func format(deltas []conftree.Delta) string { return confmask.Mask(conftree.Format(deltas)) }

func (d *Device) replacing(running, wanted *conftree.Node) []conftree.Delta {
	return slices.DeleteFunc(conftree.Compare(running, wanted), func(delta conftree.Delta) bool {
		return delta.Sign == '-' && d.Dialect.Kept != nil && d.Dialect.Kept().MatchString(delta.Line)
	})
}

// Apply types a change, and returns how the running configuration then differs.
func (d *Device) Apply(ctx context.Context, c driver.Change) (string, error) {
	change, err := d.Dialect.Parse(c.Text)
	if err != nil {
		return "", err
	}
	before, snapshot, err := d.running(ctx)
	if err != nil {
		return "", err
	}
	switch {
	case !c.Replace:
		err = d.Configure(ctx, cmp.Or(d.Enter, configure), func(e *cli.Editor) error { return Type(ctx, e, change, removesNothing) })
	case d.Replace != nil:
		err = d.Replace(ctx, c.Text)
	default:
		err = d.retype(ctx, change)
	}
	var after *conftree.Node
	if err == nil {
		after, _, err = d.running(ctx)
	}
	if err == nil {
		return format(conftree.Compare(before, after)), nil
	}
	if still := d.Restore(ctx, snapshot); still != nil {
		if !d.Alive() {
			return "", fmt.Errorf("%w; %w", err, driver.ErrNotUndone)
		}
		return "", fmt.Errorf("%w; undoing it failed too: %w; %w", err, still, driver.ErrNotUndone)
	}
	return "", fmt.Errorf("%w; the configuration is as it was", err)
}

func (d *Device) edit(ctx context.Context, edit func(*cli.Editor) error) error {
	return d.Configure(ctx, configure, edit)
}

// retype replaces the configuration line by line. New lines come first, so that
// a mistyped one is found before anything is removed, and again at the end,
// since an old line may have been in their way.
func (d *Device) retype(ctx context.Context, wanted *conftree.Node) error {
	err := d.edit(ctx, func(e *cli.Editor) error {
		return Type(ctx, e, wanted, func(refusal *driver.RefusedError) bool { return !syntax().MatchString(refusal.Answer) })
	})
	if err != nil {
		return err
	}
	running, _, err := d.running(ctx)
	if err != nil {
		return err
	}
	return d.edit(ctx, func(e *cli.Editor) error {
		if err := (&mender{editor: e, sign: '-'}).mend(ctx, d.replacing(running, wanted)); err != nil {
			return err
		}
		return Type(ctx, e, wanted, removesNothing)
	})
}

// Restore returns to a snapshot, and reads the configuration back to be sure.
func (d *Device) Restore(ctx context.Context, snapshot string) error {
	wanted, err := conftree.Parse(snapshot)
	if err != nil {
		return err
	}
	// Adding before removing lets a setting take its old value without a gap.
	// A removal may take other lines with it, hence the further rounds.
	const rounds = "+-+-+"
	var refusal error
	for round := 0; ; round++ {
		running, _, err := d.running(ctx)
		if err != nil {
			return err
		}
		deltas := conftree.Compare(running, wanted)
		switch {
		case len(deltas) == 0:
			return nil
		case round == len(rounds):
			return errors.Join(fmt.Errorf("these lines could not be put back:\n%s", format(deltas)), refusal)
		case round == 0 && d.Replace != nil:
			if refusal = d.Replace(ctx, snapshot); !errors.Is(refusal, ErrNoReplace) {
				continue
			}
		}
		err = d.edit(ctx, func(e *cli.Editor) error {
			m := &mender{editor: e, sign: rounds[round], refusal: refusal}
			defer func() { refusal = m.refusal }()
			return m.mend(ctx, deltas)
		})
		if err != nil {
			return err
		}
	}
}
