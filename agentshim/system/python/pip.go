// Package python installs Python's packages and virtual environments: Salt's
// modules pip and virtualenv, as [Funcs] and [States].
package python

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// runArgs say how a tool is run.
type runArgs struct {
	User    string     `arg:"user,keyword" help:"User to run as."`
	Cwd     string     `arg:"cwd,keyword" help:"Folder to run in."`
	EnvVars *value.Map `arg:"env_vars,keyword" help:"More environment variables."`
	UseVT   any        `arg:"use_vt,keyword" help:"Makes no difference: output is reported when pip ends."`
}

// run returns what cmd.run_all does. An exit status other than 0 is an error too.
func (a runArgs) run(c *funcs.Call, argv ...string) (*value.Map, error) {
	env := value.MapOf("PIP_DISABLE_PIP_VERSION_CHECK", "1", "PIP_NO_INPUT", "1")
	env.Update(a.EnvVars)
	returned, err := c.Apart().Invoke("cmd.run_all", []any{value.From(argv)},
		value.MapOf("python_shell", false, "ignore_retcode", true, "output_loglevel", "quiet", "runas", a.User, "cwd", a.Cwd, "env", env))
	all, _ := returned.(*value.Map)
	if err == nil && value.Truthy(all.Get("retcode")) {
		err = errors.New(all.Text("stdout") + " " + all.Text("stderr"))
	}
	return all, err
}

// pip is the pip of one Python.
type pip struct {
	BinEnv string `arg:"bin_env,keyword" help:"A virtual environment, a pip or a python; python3 unless given."`
	PipBin string `arg:"pip_bin,keyword" help:"An older name for bin_env."`
	runArgs
}

func (p pip) do(c *funcs.Call, words ...string) (*value.Map, error) {
	argv := []string{cmp.Or(p.BinEnv, p.PipBin, proc.Which("python3"), "python3")}
	if hostfs.IsDir(argv[0]) {
		argv[0] = filepath.Join(argv[0], "bin", "python")
	}
	return p.run(c, slices.Concat(argv, hostcmd.Flag(strings.HasPrefix(filepath.Base(argv[0]), "py"), "-m", "pip"), words)...)
}

// list returns the version of each package.
func (p pip) list(c *funcs.Call) (*value.Map, error) {
	out, err := p.do(c, "list", "--format=json")
	var rows []struct{ Name, Version string }
	if err == nil {
		err = json.NewDecoder(strings.NewReader(out.Text("stdout"))).Decode(&rows)
	}
	all := value.NewMap(len(rows))
	for _, row := range rows {
		all.Set(row.Name, row.Version)
	}
	return all, err
}

func (p pip) freeze(c *funcs.Call) ([]string, error) {
	out, err := p.do(c, "freeze", "--all")
	return linefile.Split(out.Text("stdout")), err
}

// sourceArgs say where packages come from.
type sourceArgs struct {
	Requirements  any    `arg:"requirements" help:"Files of requirements: paths or salt:// addresses."`
	IndexURL      string `arg:"index_url,keyword" help:"The index to use."`
	ExtraIndexURL any    `arg:"extra_index_url,keyword" help:"More indexes."`
	FindLinks     any    `arg:"find_links,keyword" help:"Pages or folders that hold packages."`
	NoIndex       bool   `arg:"no_index,keyword" help:"Use no index."`
	NoDeps        bool   `arg:"no_deps,keyword" help:"Install no dependencies."`
	NoBinary      any    `arg:"no_binary,keyword" help:"Packages to build from source, or :all:."`
	PreReleases   bool   `arg:"pre_releases,keyword" help:"Accept versions that are not final."`
	Proxy         string `arg:"proxy,keyword" help:"Proxy to use."`
}

type installArgs struct {
	sourceArgs
	Editable        any    `arg:"editable,keyword" help:"Projects to install in place."`
	Upgrade         bool   `arg:"upgrade,keyword" help:"Take the newest version that is allowed."`
	ForceReinstall  bool   `arg:"force_reinstall,keyword" help:"Install again what is there."`
	IgnoreInstalled bool   `arg:"ignore_installed,keyword" help:"Install over what is there."`
	NoCacheDir      bool   `arg:"no_cache_dir,keyword" help:"Keep no cache."`
	CacheDir        string `arg:"cache_dir,keyword" help:"Folder of the cache."`
	Target          string `arg:"target,keyword" help:"Folder to install into."`
	TrustedHost     any    `arg:"trusted_host,keyword" help:"Hosts to use without a valid certificate."`
	Cert            string `arg:"cert,keyword" help:"File of certificates to trust."`
	Timeout         string `arg:"timeout,keyword" help:"Seconds to wait for a server."`
	ExistsAction    string `arg:"exists_action,keyword" help:"What to do with a checkout that is in the way: s, i, w or b."`
	ExtraArgs       any    `arg:"extra_args,keyword" help:"More options for pip: words, or {option: value}."`
}

func (a installArgs) options() []string {
	words := slices.Concat(hostcmd.Option("--index-url", a.IndexURL), hostcmd.Flag(a.NoIndex, "--no-index"), hostcmd.Flag(a.NoDeps, "--no-deps"),
		hostcmd.Flag(a.PreReleases, "--pre"), hostcmd.Option("--proxy", a.Proxy), hostcmd.Flag(a.Upgrade, "--upgrade"),
		hostcmd.Flag(a.ForceReinstall, "--force-reinstall"), hostcmd.Flag(a.IgnoreInstalled, "--ignore-installed"),
		hostcmd.Flag(a.NoCacheDir, "--no-cache-dir"), hostcmd.Option("--cache-dir", a.CacheDir), hostcmd.Option("--target", a.Target),
		hostcmd.Option("--cert", a.Cert), hostcmd.Option("--timeout", a.Timeout), hostcmd.Option("--exists-action", a.ExistsAction))
	each := func(option string, settings any) {
		for _, setting := range funcs.Words(settings) {
			words = append(words, option, setting)
		}
	}
	each("--extra-index-url", a.ExtraIndexURL)
	each("--find-links", a.FindLinks)
	each("--no-binary", a.NoBinary)
	each("--trusted-host", a.TrustedHost)
	each("--editable", a.Editable)
	for _, item := range value.Listed(a.ExtraArgs) {
		pairs, isPairs := item.(*value.Map)
		for option, setting := range pairs.All() {
			words = append(words, value.Str(option), value.Str(setting))
		}
		words = append(words, hostcmd.Flag(!isPairs, value.Str(item))...)
	}
	return words
}

func (p pip) install(c *funcs.Call, a installArgs, env string, specs []string) (*value.Map, error) {
	words := append([]string{"install"}, a.options()...)
	for _, source := range funcs.Words(a.Requirements) {
		if strings.HasPrefix(source, "salt://") {
			path, err := p.lend(c, source, env)
			if err != nil {
				return nil, err
			}
			defer os.RemoveAll(filepath.Dir(path))
			source = path
		}
		words = append(words, "--requirement", source)
	}
	return p.do(c, slices.Concat(words, hostcmd.Flag(specs != nil, "--"), specs)...)
}

// lend copies a file of the state tree to a new folder that only pip's user may read.
func (p pip) lend(c *funcs.Call, source, env string) (string, error) {
	cached, err := hostcmd.Fetch(c, source, env)
	if err != nil {
		return "", state.Failf("pip requirements file '%s' not found", source)
	}
	dir, err := os.MkdirTemp("", "brine-pip-")
	if err != nil {
		return "", err
	}
	path, owner := filepath.Join(dir, "requirements.txt"), hostfs.Perms{User: hostfs.User(c.Ctx, p.User)}
	if err = hostfs.CopyFile(cached, path, owner); err == nil {
		_, err = owner.Set(dir, false)
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return path, nil
}

// project is the name in a requirement, spelt as pip compares names.
func project(spec string) string {
	if _, egg, found := strings.Cut(spec, "#egg="); found {
		spec = egg
	}
	name := regexp.MustCompile(`^[\w.-]*`).FindString(spec)
	return regexp.MustCompile(`[-_.]+`).ReplaceAllString(strings.ToLower(name), "-")
}

// versionIn gives "" for a project that is not in a list.
func versionIn(list *value.Map, spec string) string {
	for name, version := range list.All() {
		if project(value.Str(name)) == project(spec) {
			return value.Str(version)
		}
	}
	return ""
}

// specs reads a list, or text with commas between requirements.
func specs(v any) (all []string) {
	if text, ok := v.(string); ok {
		return strings.Split(regexp.MustCompile(`,\s*(\w)`).ReplaceAllString(text, "\n$1"), "\n")
	}
	return value.Strings(v)
}

type installFuncArgs struct {
	Pkgs any `arg:"pkgs" help:"Requirements, such as flask>=3."`
	installArgs
	pip
	Saltenv string `arg:"saltenv,keyword" default:"base" help:"Environment of salt:// files."`
}

type uninstallArgs struct {
	Pkgs any `arg:"pkgs,required" help:"Names of packages."`
	pip
}

type listArgs struct {
	Prefix string `arg:"prefix" help:"Only names that start with this."`
	pip
}

// withStatus makes a tool's failure the job's exit status, beside its output.
func withStatus(c *funcs.Call, all *value.Map, err error) (any, error) {
	if status, _ := all.Get("retcode").(int64); status != 0 {
		c.SetRetcode(int(status))
		return all, nil
	}
	return all, err
}

// Funcs returns the execution functions of this package.
func Funcs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("pip.install", "Install Python packages.", func(c *funcs.Call, a installFuncArgs) (any, error) {
			all, err := a.install(c, a.installArgs, a.Saltenv, specs(a.Pkgs))
			return withStatus(c, all, err)
		}),
		funcs.Define("pip.uninstall", "Remove Python packages.", func(c *funcs.Call, a uninstallArgs) (any, error) {
			all, err := a.do(c, append([]string{"uninstall", "-y", "--"}, specs(a.Pkgs)...)...)
			return withStatus(c, all, err)
		}),
		funcs.Define("pip.freeze", "List the installed Python packages as requirements.", func(c *funcs.Call, p pip) (any, error) { return p.freeze(c) }),
		funcs.Define("pip.list", "Return the version of each installed Python package.", func(c *funcs.Call, a listArgs) (any, error) {
			all, err := a.list(c)
			for _, name := range all.Keys() {
				if !strings.HasPrefix(strings.ToLower(value.Str(name)), strings.ToLower(a.Prefix)) {
					all.Delete(name)
				}
			}
			return all, err
		}),
		funcs.Define("pip.version", "Return pip's version.", func(c *funcs.Call, p pip) (any, error) {
			all, err := p.do(c, "--version")
			var version string
			if err == nil {
				_, err = fmt.Sscanf(all.Text("stdout"), "pip %s", &version)
			}
			return version, err
		}),
		funcs.Define("virtualenv.create", "Make a virtual environment.", func(c *funcs.Call, a createArgs) (any, error) {
			all, err := a.create(c, a.Path, a.runArgs)
			return withStatus(c, all, err)
		}),
	}
}
