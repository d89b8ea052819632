package netfuncs

import (
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

type managedArgs struct {
	Name string `arg:"name,required" help:"Names the state."`
	loadTemplateArgs
}

type commitStateArgs struct {
	Name string `arg:"name,required" help:"The commit's id."`
}

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("netconfig.managed", "Render a template, and load it into the device's configuration.", planManaged),
		state.Define("netconfig.commit_confirmed", "Keep a commit that would be reverted.", planCommit("confirm", confirm)),
		state.Define("netconfig.commit_cancelled", "Drop a commit that is scheduled.", planCommit("cancel", cancel)),
	}
}

func planCommit(verb string, do func(*funcs.Call, string) (string, error)) func(*state.Call, commitStateArgs) (state.Plan, error) {
	return func(c *state.Call, a commitStateArgs) (state.Plan, error) {
		return state.Plan{
			Report: state.Report{Comment: "It would " + verb + " commit #" + a.Name},
			Apply: func() (state.Report, error) {
				comment, err := do(c.Call, a.Name)
				return state.Report{Comment: comment}, err
			},
		}, nil
	}
}

func planManaged(c *state.Call, a managedArgs) (state.Plan, error) {
	text, err := a.render(c.Call, c.Env, a.Variables)
	if err == nil {
		err = a.override(c.Call)
	}
	if err != nil {
		return state.Plan{}, err
	}
	preview := a.loadArgs
	preview.Test = true
	if a.Test {
		report, err := preview.converge(c.Call, text)
		return state.Plan{Report: report}, err
	}
	return state.Plan{
		Probe: func() (state.Report, error) { return preview.converge(c.Call, text) },
		Apply: func() (state.Report, error) { return a.converge(c.Call, text) },
	}, nil
}

// override lets the pillar have the last word on some arguments, as in Salt.
func (a *loadArgs) override(c *funcs.Call) (err error) {
	setting := func(name string, given any) any {
		if err == nil {
			given, err = c.Invoke("config.merge", []any{name, given}, nil)
		}
		return given
	}
	a.Debug, a.Commit = value.Truthy(setting("debug", a.Debug)), value.Truthy(setting("commit", a.Commit))
	a.Replace = value.Truthy(setting("replace", a.Replace))
	a.CommitIn, a.CommitAt = setting("commit_in", a.CommitIn), setting("commit_at", a.CommitAt)
	a.RevertIn, a.RevertAt = setting("revert_in", a.RevertIn), setting("revert_at", a.RevertAt)
	return err
}

// converge loads text. As in Salt, a preview has its diff in the comment, and no changes.
func (a loadArgs) converge(c *funcs.Call, text string) (state.Report, error) {
	l, err := a.load(c, text)
	report := state.Report{Comment: l.remarks()}
	if err != nil {
		return report, err
	}
	if l.Diff != "" && !a.Test {
		report.Comment, report.Changes = "Configuration changed!\n"+report.Comment, value.MapOf("diff", l.Diff)
		if l.ID != "" {
			report.Changes.Set("commit_id", l.ID)
		}
		if a.Debug {
			report.Changes.Set("loaded_config", l.text)
		}
		return report, nil
	}
	if report.Pending = l.Diff != ""; report.Pending {
		report.Comment += "\n\nConfiguration diff:\n\n" + l.Diff
	}
	if l.text != "" {
		report.Comment += "\n\nLoaded config:\n\n" + l.text
	}
	return report, nil
}
