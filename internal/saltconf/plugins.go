package saltconf

import (
	"errors"
	"time"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
)

// HasTops is among the options that nodes are given if the masters have master_tops.
const HasTops = "brine_master_tops"

// needsPlugins is the cure for whatever only a plugin can do.
const needsPlugins = "to run Salt's Python plugins, set brine_plugins: salt"

// Plugins are the options of the hook, through which a master has what Brine lacks.
type Plugins struct {
	BrinePlugins       string        `opt:"brine_plugins" help:"'salt' to run Python plugins on the installed Salt, or a command of your own."`
	BrinePython        string        `opt:"brine_python" help:"The Python that has Salt; found by itself unless set."`
	BrinePluginTimeout time.Duration `opt:"brine_plugin_timeout" default:"45" help:"The seconds that a plugin other than a runner may take."`
	MasterTops         *value.Map    `opt:"master_tops" help:"Plugins that add SLS to a node's highstate."`
	PAMService         string        `opt:"auth.pam.service" help:"The service that the plugin pam asks; login unless set."`
	ModuleDirs         []string      `opt:"module_dirs" help:"Folders of plugins, with a folder for each kind."`
	RunnerDirs         []string      `opt:"runner_dirs" help:"Folders of runners."`
	OutputterDirs      []string      `opt:"outputter_dirs" help:"Folders of outputters."`
	UtilsDirs          []string      `opt:"utils_dirs" help:"Folders of what plugins see as '__utils__'."`
}

func (m *Master) checkPlugins() error {
	if m.BrinePlugins != "" {
		if argv, err := proc.Split(m.BrinePlugins); err != nil || len(argv) == 0 || m.Opts.Text("brine_plugins") == "" {
			return m.Errorf("brine_plugins", "%v", expected("salt, or a command", m.Opts.Get("brine_plugins")))
		}
		return nil
	}
	var errs []error
	for _, key := range []string{"master_tops", "module_dirs", "runner_dirs", "outputter_dirs", "utils_dirs", "auth.pam.service"} {
		if v := m.Opts.Get(key); value.Truthy(v) && v != "login" {
			errs = append(errs, m.Errorf(key, "not supported without plugins: %s", needsPlugins))
		}
	}
	return errors.Join(errs...)
}
