package git

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/gitcmd"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

type scope struct {
	Repo   string `arg:"repo" help:"The repository's folder."`
	Global bool   `arg:"global" help:"Keep the user's own settings instead."`
	User   string `arg:"user" help:"User to run git as."`
}

func (s scope) config(c *state.Call) gitcmd.Config {
	return gitcmd.Config{Repo: gitcmd.Repo{Call: c.Call, Dir: s.Repo, Access: gitcmd.Access{User: s.User}}, Global: s.Global}
}

type configSetArgs struct {
	Name     string `arg:"name,required" help:"The setting, such as user.email."`
	Value    any    `arg:"value" help:"Its value."`
	Multivar any    `arg:"multivar" help:"Its several values, as a list or between commas."`
	scope
}

func planConfigSet(c *state.Call, a configSetArgs) (state.Plan, error) {
	if (a.Value == nil) == (a.Multivar == nil) {
		return state.Plan{}, state.Failf("Only one of 'value' and 'multivar' is permitted, and one is needed")
	}
	want, shown := []string{value.Str(a.Value)}, "'"+value.Str(a.Value)+"'"
	if a.Multivar != nil {
		want = funcs.Words(a.Multivar)
		shown = value.Repr(value.From(want))
	}
	key := "'" + a.Name + "'"
	if a.Global {
		key = "Global key " + key
	}
	have, err := a.config(c).Get(a.Name)
	if err != nil || slices.Equal(have, want) {
		return state.Settled("%s is already set to %s", key, shown), err
	}
	change, how := value.MapOf("old", have, "new", want), "set to"
	if have == nil {
		how = "added as"
		change.Set("old", nil)
	}
	return state.Plan{Report: state.Report{Comment: key + " would be " + how + " " + shown, Changes: change}, Apply: func() (state.Report, error) {
		if err := a.config(c).Set(a.Name, want); err != nil {
			return state.Report{}, state.Failf("Failed to set %s to %s: %w", key, shown, err)
		}
		return state.Report{Comment: key + " was " + how + " " + shown, Changes: value.MapOf(a.Name, change)}, nil
	}}, nil
}

type configUnsetArgs struct {
	Name    string `arg:"name,required" help:"A regular expression for the whole names of the settings."`
	Pattern string `arg:"value_regex" help:"Remove only the values that match this."`
	All     bool   `arg:"all" help:"Allow several values of one setting to be removed."`
	scope
}

func planConfigUnset(c *state.Call, a configUnsetArgs) (state.Plan, error) {
	pattern := hostcmd.Flag(a.Pattern != "", a.Pattern)
	found, err := a.config(c).Find(append([]string{"^" + strings.TrimRight(strings.TrimLeft(a.Name, "^"), "$") + "$"}, pattern...)...)
	if err != nil || found.Len() == 0 {
		return state.Settled("No matching keys are set"), err
	}
	for key, values := range found.All() {
		if texts := value.Strings(values); len(texts) > 1 && !a.All {
			return state.Plan{}, state.Failf("Multivar(s) matched by the key expression (set 'all' to True to force removal): %s (%s)", key, strings.Join(texts, ", "))
		}
	}
	return state.Plan{Report: state.Report{Comment: fmt.Sprintf("%d key(s) would have value(s) unset", found.Len()), Changes: found}, Apply: func() (state.Report, error) {
		done := state.Report{Comment: "Value(s) successfully unset", Changes: &value.Map{}}
		for key, values := range found.All() {
			if err := a.config(c).Unset(value.Str(key), pattern...); err != nil {
				return done, state.Failf("Failed to unset '%s': %w", key, err)
			}
			done.Changes.Set(key, values)
		}
		return done, nil
	}}, nil
}
