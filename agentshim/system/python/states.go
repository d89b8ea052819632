package python

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	venv := state.Define("virtualenv.managed", "Make a virtual environment, and install packages in it.", planVenv)
	return []*state.Func{
		state.Define("pip.installed", "Install Python packages.", planInstalled),
		state.Define("pip.removed", "Remove a Python package.", planRemoved),
		venv, venv.Alias("virtualenv.manage"),
	}
}

type installedArgs struct {
	Name string `arg:"name,required" help:"A requirement, such as flask>=3; unused beside pkgs or requirements."`
	Pkgs any    `arg:"pkgs" help:"Several requirements."`
	installArgs
	pip
}

// meets asks pip whether what is installed meets a requirement.
func (p pip) meets(c *funcs.Call, have *value.Map, spec string) bool {
	if versionIn(have, spec) == "" || !strings.ContainsAny(spec, "<>=~[") || strings.Contains(spec, "://") {
		return versionIn(have, spec) != ""
	}
	// With no index, pip can succeed only if it has nothing to install.
	p.EnvVars = p.EnvVars.Clone()
	p.EnvVars.Update(value.MapOf("PIP_CONFIG_FILE", "/dev/null", "PIP_FIND_LINKS", "", "PIP_BREAK_SYSTEM_PACKAGES", "1"))
	_, err := p.do(c, "install", "--no-index", "--no-deps", "--", spec)
	return err == nil
}

func planInstalled(c *state.Call, a installedArgs) (state.Plan, error) {
	a.User = cmp.Or(a.User, c.RunAs)
	if a.Requirements != nil || a.Editable != nil {
		return a.planFiles(c), nil
	}
	wanted := []string{a.Name}
	if a.Pkgs != nil {
		wanted = specs(a.Pkgs)
	}
	before, err := a.list(c.Call)
	var due, lines []string
	for _, spec := range wanted {
		if a.Upgrade || a.ForceReinstall || a.IgnoreInstalled || !a.meets(c.Call, before, spec) {
			due = append(due, spec)
		} else {
			lines = append(lines, "Python package "+spec+" was already installed")
		}
	}
	report := func(changes *value.Map, last string) state.Report {
		return state.Report{Name: strings.Join(wanted, ";"), Changes: changes, Comment: strings.Join(append(lines, last), "\n")}
	}
	if due == nil {
		return state.Plan{Report: report(nil, "All specified packages are already installed")}, nil
	}
	preview := state.Report{Name: strings.Join(wanted, ";"), Comment: "Python package " + strings.Join(due, ", ") + " is set to be installed"}
	if len(wanted) > 1 {
		preview.Comment = "Python package(s) set to be installed:\n" + strings.Join(due, "\n")
	}
	return state.Plan{Report: preview, Apply: func() (state.Report, error) {
		if err != nil { // in a preview, an earlier state may yet bring pip
			return state.Report{}, state.Failf("Error installing '%s': %w", a.Name, err)
		}
		if _, err := a.install(c.Call, a.installArgs, c.Env, due); err != nil {
			return report(nil, ""), state.Failf("Failed to install packages: %s. Error: %w", strings.Join(due, ", "), err)
		}
		after, err := a.list(c.Call)
		changes := &value.Map{}
		for _, spec := range due {
			if version := versionIn(after, spec); version == "" {
				changes.Set(spec+"==???", "Installed")
			} else if version != versionIn(before, spec) || a.ForceReinstall || a.IgnoreInstalled {
				changes.Set(project(spec)+"=="+version, "Installed")
			}
		}
		if changes.Len() == 0 {
			return report(nil, "All specified packages are already installed and up-to-date"), err
		}
		return report(changes, "All packages were successfully installed"), err
	}}, nil
}

// planFiles is for requirements and editable, about which only pip can tell.
func (a installedArgs) planFiles(c *state.Call) state.Plan {
	files, project := value.Str(a.Requirements), value.Str(a.Editable)
	say := func(ofFiles, ofProject string) string {
		return strings.Join(append(hostcmd.Flag(a.Requirements != nil, ofFiles), hostcmd.Flag(a.Editable != nil, ofProject)...), " ")
	}
	preview := say("Requirements file '"+files+"' will be processed.", `Package will be installed in editable mode (i.e. setuptools "develop mode") from `+project+".")
	return state.Plan{Report: state.Report{Comment: preview}, Apply: func() (state.Report, error) {
		out, err := a.install(c.Call, a.installArgs, c.Env, specs(a.Pkgs))
		if err != nil {
			return state.Report{}, state.Failf("%s Error: %w", say(`Unable to process requirements file "`+files+`"`, "Unable to install from VCS checkout "+project+"."), err)
		}
		changes, ofFiles := &value.Map{}, "Requirements were already installed."
		if a.Requirements != nil && strings.Contains(out.Text("stdout"), "Successfully installed") {
			changes.Set("requirements", true)
			ofFiles = "Successfully processed requirements file " + files + "."
		}
		if a.Editable != nil {
			changes.Set("editable", true)
		}
		return state.Report{Comment: say(ofFiles, "Package successfully installed from VCS checkout "+project+"."), Changes: changes}, nil
	}}
}

type removedArgs struct {
	Name string `arg:"name,required" help:"The package."`
	pip
}

func planRemoved(c *state.Call, a removedArgs) (state.Plan, error) {
	a.User = cmp.Or(a.User, c.RunAs)
	have, err := a.list(c.Call)
	if err != nil {
		return state.Plan{}, state.Failf("Error uninstalling '%s': %w", a.Name, err)
	} else if versionIn(have, a.Name) == "" {
		return state.Settled("Package is not installed."), nil
	}
	return state.Simple("Package "+a.Name+" is set to be removed", "Package was successfully removed.", value.MapOf(a.Name, "Removed"), func() error {
		_, err := a.do(c.Call, "uninstall", "-y", "--", a.Name)
		return err
	}), nil
}

type venvOptions struct {
	VenvBin            string `arg:"venv_bin,keyword" help:"The virtualenv program; that in PATH, or else Python's venv, unless given."`
	VirtualenvBin      any    `arg:"virtualenv_bin,keyword" help:"Makes no difference, as in Salt: see venv_bin."`
	Python             string `arg:"python,keyword" help:"The Python to use."`
	SystemSitePackages bool   `arg:"system_site_packages,keyword" help:"Let it see the system's packages."`
	Clear              bool   `arg:"clear,keyword" help:"Empty it first."`
	Prompt             string `arg:"prompt,keyword" help:"Its mark in a shell's prompt."`
}

type createArgs struct {
	Path string `arg:"path,required" help:"Its folder."`
	venvOptions
	runArgs
}

func (o venvOptions) create(c *funcs.Call, path string, how runArgs) (*value.Map, error) {
	argv := []string{cmp.Or(o.Python, "python3"), "-m", "venv"}
	if program := cmp.Or(o.VenvBin, proc.Which("virtualenv")); program != "" && program != "venv" {
		argv = append([]string{program}, hostcmd.Option("--python", o.Python)...)
	}
	if err := hostcmd.CheckNames(path); err != nil {
		return nil, err
	}
	return how.run(c, slices.Concat(argv, hostcmd.Flag(o.SystemSitePackages, "--system-site-packages"), hostcmd.Flag(o.Clear, "--clear"),
		hostcmd.Option("--prompt", o.Prompt), []string{path})...)
}

type venvArgs struct {
	Name string `arg:"name,required" help:"Its folder."`
	venvOptions
	sourceArgs
	runArgs
	Pkgs            any    `arg:"pip_pkgs" help:"Requirements to install."`
	Upgrade         bool   `arg:"pip_upgrade" help:"Take the newest versions that are allowed."`
	IgnoreInstalled bool   `arg:"pip_ignore_installed" help:"Install over what is there."`
	NoCacheDir      bool   `arg:"pip_no_cache_dir" help:"Keep no cache."`
	CacheDir        string `arg:"pip_cache_dir" help:"Folder of the cache."`
	ExistsAction    string `arg:"pip_exists_action" help:"What to do with a checkout that is in the way: s, i, w or b."`
}

func planVenv(c *state.Call, a venvArgs) (state.Plan, error) {
	a.User = cmp.Or(a.User, c.RunAs)
	exists := hostfs.Exists(filepath.Join(a.Name, "bin", "python"))
	preview := state.Report{Comment: "Virtualenv " + a.Name + " is set to be " + map[bool]string{true: "cleared", false: "created"}[exists], Pending: true}
	if exists && !a.Clear {
		preview = state.Report{Comment: "Virtualenv " + a.Name + " is already created"}
	}
	return state.Plan{Probe: func() (state.Report, error) { return preview, nil }, Apply: func() (state.Report, error) {
		report := state.Report{Comment: "virtualenv exists", Changes: &value.Map{}}
		if preview.Pending {
			if _, err := a.create(c.Call, a.Name, a.runArgs); err != nil {
				return report, state.Failf("Failed to create virtualenv: %w", err)
			}
			report.Comment = map[bool]string{true: "Cleared existing virtualenv", false: "Created new virtualenv"}[a.Clear]
			report.Changes.Set("new", "") // Salt means to show Python's version, and shows this
		}
		return report, a.fill(c, report.Changes)
	}}, nil
}

// fill installs the packages, and notes those that came and went.
func (a venvArgs) fill(c *state.Call, changes *value.Map) error {
	if a.Requirements == nil && !value.Truthy(a.Pkgs) {
		return nil
	}
	p := pip{BinEnv: a.Name, runArgs: a.runArgs}
	before, err := p.freeze(c.Call)
	if err != nil {
		return err
	}
	_, failed := p.install(c.Call, installArgs{sourceArgs: a.sourceArgs, Upgrade: a.Upgrade, IgnoreInstalled: a.IgnoreInstalled,
		NoCacheDir: a.NoCacheDir, CacheDir: a.CacheDir, ExistsAction: a.ExistsAction}, c.Env, specs(a.Pkgs))
	after, err := p.freeze(c.Call)
	only := func(these, others []string) any {
		if these = slices.DeleteFunc(slices.Clone(these), func(s string) bool { return slices.Contains(others, s) }); len(these) > 0 {
			return these
		}
		return ""
	}
	if err == nil && !slices.Equal(before, after) {
		changes.Set("packages", value.MapOf("new", only(after, before), "old", only(before, after)))
	}
	return cmp.Or(failed, err)
}
