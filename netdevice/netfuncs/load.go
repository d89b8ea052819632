package netfuncs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/netdevice/change"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/policy/funcs"
)

// loadArgs say what to do with configuration text.
type loadArgs struct {
	Test     bool `arg:"test" help:"Only show the difference."`
	Commit   bool `arg:"commit" default:"true" help:"With False, keep the change as the candidate, for net.commit."`
	Debug    bool `arg:"debug" help:"Return the text too, as loaded_config."`
	Replace  bool `arg:"replace" help:"Make the text the whole configuration, and do not merge it in."`
	CommitIn any  `arg:"commit_in" help:"Commit after this long: minutes, or a time such as 5h30m."`
	CommitAt any  `arg:"commit_at" help:"Commit at this time of day, such as 13h20 or 1am."`
	RevertIn any  `arg:"revert_in" help:"Undo the commit after this long, unless net.confirm_commit is run."`
	RevertAt any  `arg:"revert_at" help:"Undo the commit at this time of day, unless net.confirm_commit is run."`
}

type loadConfigArgs struct {
	Filename string `arg:"filename" help:"A salt:// address of the configuration. It wins over text."`
	Text     string `arg:"text" help:"The configuration."`
	loadArgs
	Saltenv string `arg:"saltenv" default:"base" help:"Environment of the file."`
}

type loadTemplateArgs struct {
	templateArgs
	loadArgs
	Variables *value.Map `arg:"template_vars,kwargs" help:"More variables for the template."`
}

func loadFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("net.load_config", "Merge text into the configuration, or replace that with it.", func(c *funcs.Call, a loadConfigArgs) (any, error) {
			text, err := a.read(c)
			if err != nil {
				return loaded{}.reply(err), nil
			}
			result, err := a.load(c, text)
			return result.reply(err), nil
		}),
		funcs.Define("net.load_template", "Render a template, and load it as net.load_config does.", func(c *funcs.Call, a loadTemplateArgs) (any, error) {
			text, err := a.render(c, "base", a.Variables)
			if err != nil {
				return loaded{}.reply(err), nil
			}
			result, err := a.load(c, text)
			return result.reply(err), nil
		}),
	}
}

func (a loadConfigArgs) read(c *funcs.Call) (string, error) {
	if a.Filename == "" && a.Text == "" {
		return "", errors.New("give the configuration as text='…' or as filename=salt://…")
	}
	if a.Filename == "" {
		return a.Text, nil
	}
	if strings.ContainsAny(a.Filename, " \n") && !strings.HasPrefix(a.Filename, "salt://") {
		return "", errors.New("the first argument is a salt:// address; give configuration as text='…'")
	}
	return readText(c, a.Filename, a.Saltenv)
}

// loaded is what came of loading.
type loaded struct {
	change.Outcome
	comment, text string
}

func (l loaded) reply(err error) *value.Map {
	if err != nil {
		return value.MapOf("result", false, "comment", err.Error(), "already_configured", false, "loaded_config", l.text, "diff", "")
	}
	m := value.MapOf("result", true, "comment", l.remarks(), "already_configured", l.Diff == "", "loaded_config", l.text, "diff", l.Diff)
	if l.ID != "" {
		m.Set("commit_id", l.ID)
	}
	return m
}

func (l loaded) remarks() string { return strings.TrimSpace(l.comment + "\n" + l.Warning) }

func (a loadArgs) load(c *funcs.Call, text string) (loaded, error) {
	result, err := use(c, func(v visit) (loaded, error) {
		return a.apply(v, c.ID, driver.Change{Text: strings.ReplaceAll(text, "\r\n", "\n"), Replace: a.Replace})
	})
	if a.Debug {
		result.text = confmask.Mask(text)
	}
	return result, err
}

func (a loadArgs) times(v visit) (commit, revert sitewire.Time, err error) {
	commit, badCommit := v.when("commit", a.CommitIn, a.CommitAt)
	revert, badRevert := v.when("revert", a.RevertIn, a.RevertAt)
	switch err = cmp.Or(badCommit, badRevert); {
	case commit != 0 && revert != 0:
		err = errors.New("a commit that is scheduled cannot have a time to revert")
	case commit+revert != 0 && !a.Commit:
		err = errors.New("with commit=False there can be no time to commit or revert")
	}
	return commit, revert, err
}

// apply takes the change together with what has been loaded before it, as a device's candidate would.
func (a loadArgs) apply(v visit, id string, next driver.Change) (l loaded, err error) {
	commit, revert, err := a.times(v)
	if err != nil {
		return l, err
	}
	candidate, err := v.Candidate(v.ctx)
	if err != nil {
		return l, err
	}
	whole := change.Join(candidate, next)
	switch {
	case a.Test:
		l.Diff, err = v.Diff(v.ctx, whole)
		l.comment = "Configuration discarded."
		return l, err
	case !a.Commit:
		if l.Diff, err = v.Diff(v.ctx, whole); err != nil {
			return l, err
		}
		return l, v.SetCandidate(v.ctx, whole)
	}
	if err := v.SetCandidate(v.ctx, driver.Change{}); err != nil {
		return l, err
	}
	if commit != 0 {
		l.Outcome, err = v.Schedule(v.ctx, v.by, whole, commit)
		l.comment = fmt.Sprintf("The commit ID is: %s.\nIt will take place at %s. To drop it, run:\n\nsalt %s net.cancel_commit %[1]s", l.ID, showTime(commit), id)
	} else {
		l.Outcome, err = v.Commit(v.ctx, v.by, whole, revert)
		l.comment = revertNotice(l.Outcome, id, revert)
	}
	if l.Diff == "" {
		l.comment = "Already configured."
	}
	return l, err
}

func revertNotice(out change.Outcome, device string, revert sitewire.Time) string {
	if out.ID == "" {
		return ""
	}
	return fmt.Sprintf("The commit ID is: %s.\nIt will be reverted at %s. To keep it, run:\n\nsalt %s net.confirm_commit %[1]s", out.ID, showTime(revert), device)
}
