package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type patchArgs struct {
	target
	Source any `arg:"source,required" help:"The patch: a salt:// address, a URL or a path."`
	source.Trust
	Template   any        `arg:"template" help:"Render the patch first; jinja or py."`
	Defaults   *value.Map `arg:"defaults" help:"Variables for the template."`
	Context    *value.Map `arg:"context" help:"Variables that win over defaults."`
	Options    string     `arg:"options" help:"More options for the command patch."`
	RejectFile string     `arg:"reject_file" help:"Where to keep the parts that do not apply."`
	Strip      int        `arg:"strip" default:"-1" help:"For a folder, how many steps to drop from the paths in the patch."`
}

// Check implements [state.Checker].
func (a patchArgs) Check() error {
	return errors.Join(source.CheckTemplate(a.Template), source.Check(a.Source))
}

func planPatch(c *state.Call, a patchArgs) (state.Plan, error) {
	path, err := a.path(c)
	if err == nil && !hostfs.Exists(path) {
		err = fmt.Errorf("%s does not exist", path)
	}
	options, errOptions := a.options(path)
	if err = cmp.Or(err, errOptions, hostfs.Vet(path)); err != nil {
		return state.Plan{}, err
	}
	text, err := a.text(c)
	if err != nil {
		return state.Plan{}, err
	}
	run := func(more ...string) (*value.Map, error) {
		r, err := hostcmd.Start(c.Call, proc.Command{Argv: slices.Concat([]string{"patch"}, more, options), Stdin: text})
		return value.MapOf("pid", r.PID, "retcode", r.Status, "stdout", r.Stdout, "stderr", r.Stderr), err
	}
	trial, err := run("--dry-run", "--forward")
	if err != nil {
		return state.Plan{}, err
	}
	if !value.Truthy(trial.Get("retcode")) {
		return state.Plan{Report: report(trial, "The patch would be applied"), Apply: func() (state.Report, error) {
			outcome, err := run("--forward", "--reject-file=-")
			if err == nil && value.Truthy(outcome.Get("retcode")) {
				err = state.Failf("Failed to apply patch")
			}
			return report(outcome, "Patch successfully applied"), err
		}}, nil
	}
	if reversed, err := run("--dry-run", "--reverse", "--force"); err != nil || !value.Truthy(reversed.Get("retcode")) {
		return state.Settled("Patch was already applied"), err
	}
	failure := state.Failf("Patch would not apply cleanly, no changes made. Results of dry-run are below.\n\n%s", strings.TrimSpace(trial.Text("stdout")+"\n"+trial.Text("stderr")))
	return state.Plan{Probe: always(state.Report{}, failure), Apply: func() (_ state.Report, err error) {
		if a.RejectFile != "" {
			if err = hostfs.Vet(a.RejectFile); err == nil {
				_, err = run("--forward", "--reject-file="+a.RejectFile, "--output="+os.DevNull)
			}
		}
		return state.Report{}, errors.Join(failure, err)
	}}, nil
}

// options are the last words of the command, with the file or folder to patch.
func (a patchArgs) options(path string) ([]string, error) {
	options, err := proc.Split(a.Options)
	has := func(prefixes ...string) int {
		return slices.IndexFunc(options, func(option string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(option, prefix) })
		})
	}
	switch i := has("-N", "--forward", "-r", "--reject-file", "-o", "--output"); {
	case i >= 0:
		return nil, state.Failf("The following CLI options are not allowed: %s", options[i])
	case a.RejectFile != "" && !filepath.IsAbs(a.RejectFile):
		return nil, fmt.Errorf("'%s' is not an absolute path", a.RejectFile)
	case !hostfs.IsDir(path):
		return append(options, hostfs.Real(path)), err
	case has("-p", "--strip") < 0:
		options = append(options, fmt.Sprint("--strip=", max(a.Strip, 0)))
	}
	return append(options, "--directory="+path), err
}

func (a patchArgs) text(c *state.Call) (string, error) {
	ref, err := source.Choose(c.Call, a.Source, source.Ref{Env: c.Env, Trust: a.Trust})
	if err != nil {
		return "", err
	}
	if ref.Unverifiable() {
		return "", state.Failf("Unable to verify upstream hash of source file %s, please set source_hash or set skip_verify to True", ref)
	}
	return snippets{Template: a.Template, Defaults: a.Defaults, Context: a.Context}.text(c, ref.URL, ref)
}
