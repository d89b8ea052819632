package pki

import (
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// fileArgs are passed on to file.managed, which does all the writing.
type fileArgs struct {
	Name     string `arg:"name,required" help:"The file's absolute path."`
	User     any    `arg:"user" help:"Its owner."`
	Group    any    `arg:"group" help:"Its group."`
	Mode     any    `arg:"mode" help:"Its mode; 0400 for a key, unless given."`
	Makedirs bool   `arg:"makedirs" help:"Make the folders that lead to it."`
	DirMode  any    `arg:"dir_mode" help:"The mode of those."`
	Backup   any    `arg:"backup" help:"With minion, keep the old file in the cache."`
	CheckCmd any    `arg:"check_cmd" help:"A command that must accept the new file."`
}

// manage gives the file a text or, with "", only its owner and mode.
func (f fileArgs) manage(c *state.Call, text string, preview bool) (*value.Map, error) {
	args := value.MapOf("name", f.Name, "user", f.User, "group", f.Group, "mode", f.Mode, "makedirs", f.Makedirs,
		"dir_mode", f.DirMode, "backup", f.Backup, "check_cmd", f.CheckCmd, "show_changes", false, "replace", text != "")
	if text != "" {
		args.Set("contents", text)
	}
	result, err := c.Delegate("file.managed", args, preview)
	if result.Get("result") == false {
		return nil, state.Failf("%s", result.Text("comment"))
	}
	return result, err
}

// plan makes a noun anew with produce if compare, which is given a file that
// exists, finds differences. The file's owner and mode are kept in any case.
func (f fileArgs) plan(c *state.Call, noun string, compare func() (*value.Map, error), produce func() (string, error)) (state.Plan, error) {
	looked, err := f.manage(c, "", true)
	changes, verb := value.MapOf("created", f.Name), "created"
	if err == nil && hostfs.IsFile(f.Name) {
		changes, err = compare()
		verb = "recreated"
	}
	if err != nil {
		return state.Plan{}, err
	}
	report := func(file *value.Map, comment string) state.Report {
		if changes.Len() == 0 {
			comment = "is in the correct state"
		}
		return state.Report{Comment: strings.Join([]string{"The", noun, comment}, " "), Changes: changes, Current: changes.Len() == 0,
			Parts: []state.Part{{Function: "file.managed", Result: file}}}
	}
	plan := state.Plan{Report: report(looked, "would have been "+verb)}
	if changes.Len() == 0 && looked.Get("result") == true {
		return plan, nil
	}
	plan.Apply = func() (state.Report, error) {
		text := ""
		if changes.Len() > 0 {
			if text, err = produce(); err != nil {
				return state.Report{}, err
			}
		}
		written, err := f.manage(c, text, false)
		if err != nil {
			return state.Report{}, err
		}
		return report(written, "has been "+verb), nil
	}
	return plan, nil
}

type pemStateArgs struct {
	fileArgs
	pemArgs
}

func planPEM(c *state.Call, a pemStateArgs) (state.Plan, error) {
	text, err := a.entry()
	step := func(preview bool) func() (state.Report, error) {
		return func() (state.Report, error) {
			result, err := a.manage(c, text, preview)
			return state.Report{Comment: result.Text("comment"), Changes: result.Map("changes")}, err
		}
	}
	return state.Plan{Probe: step(true), Apply: step(false)}, err
}
