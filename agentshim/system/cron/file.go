package cron

import (
	"cmp"
	"strings"

	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type fileArgs struct {
	Name string `arg:"name,required" help:"Address of the crontab."`
	ownerArgs
	source.Trust
	Template any        `arg:"template" help:"Render it first; jinja or py."`
	Defaults *value.Map `arg:"defaults" help:"Variables for the template."`
	Context  *value.Map `arg:"context" help:"Variables that win over defaults."`
	Replace  bool       `arg:"replace" default:"true" help:"Replace a crontab that is there."`
}

// Check implements [state.Checker].
func (a fileArgs) Check() error { return source.CheckTemplate(a.Template) }

func (a fileArgs) wanted(c *state.Call) (string, error) {
	ref := source.Ref{URL: a.Name, Env: c.Env, Trust: a.Trust}
	content, err := ref.Verified(c.Call, a.Name)
	if err == nil && value.Truthy(a.Template) {
		content, err = ref.Render(c.Call, a.Template, content, a.Defaults, a.Context)
	}
	if err != nil {
		return "", state.Failf("Unable to manage file: %w", err)
	}
	text, err := content.Read()
	return linefile.Join(linefile.Split(strings.TrimRight(text, " \t\r\n"))), err
}

func planFile(c *state.Call, a fileArgs) (state.Plan, error) {
	old, err := raw(c.Call, a.User)
	if err != nil || old != "" && !a.Replace {
		return state.Settled("User %s already has a crontab. No changes made", a.User), err
	}
	text, err := a.wanted(c)
	if err != nil || text == old {
		return state.Settled("Crontab for user %s is in the correct state", a.User), err
	}
	diff := udiff.Text(cmp.Or(old, "\n"), text) // Salt shows no crontab as an empty line
	return state.Simple("The following values are set to be changed:\ndiff: "+diff+"\n", "Crontab for user "+a.User+" was updated", value.MapOf("diff", diff),
		func() error { return install(c.Call, a.User, text) }), nil
}
