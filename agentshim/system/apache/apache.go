// Package apache turns Apache's modules, config files and sites on and off with
// Debian's tools: Salt's states apache_module, apache_conf and apache_site.
package apache

import (
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type nameArgs struct {
	Name string `arg:"name,required" help:"Its name, as for a2enmod, a2enconf or a2ensite."`
}

// kind is one of the things that Apache has a folder of links for.
type kind struct{ name, short, folder, suffix string }

// States returns the states of this package.
func States() (all []*state.Func) {
	for _, k := range []kind{{"module", "mod", "mods", ".load"}, {"conf", "conf", "conf", ".conf"}, {"site", "site", "sites", ".conf"}} {
		all = append(all,
			state.Define("apache_"+k.name+".enabled", "Enable an Apache "+k.name+".", k.plan(true, "en")),
			state.Define("apache_"+k.name+".disabled", "Disable an Apache "+k.name+".", k.plan(false, "dis")))
	}
	return all
}

func (k kind) plan(on bool, prefix string) func(*state.Call, nameArgs) (state.Plan, error) {
	return func(c *state.Call, a nameArgs) (state.Plan, error) {
		name := strings.TrimSuffix(a.Name, k.suffix)
		if hostfs.IsLink("/etc/apache2/"+k.folder+"-enabled/"+name+k.suffix) == on {
			return state.Settled("%s already %sabled.", a.Name, prefix), nil
		}
		changes := value.MapOf("old", a.Name, "new", nil)
		if on {
			changes = value.MapOf("old", nil, "new", a.Name)
		}
		plan := state.Simple("Apache "+k.name+" "+a.Name+" is set to be "+prefix+"abled.", "", changes, func() error {
			if err := hostcmd.Do(c.Call, "a2"+prefix+k.short, name); err != nil {
				return state.Failf("Failed to %sable %s Apache %s (%w)", prefix, a.Name, k.name, err)
			}
			return nil
		})
		plan.Changes = changes
		return plan, hostcmd.CheckNames(name)
	}
}
