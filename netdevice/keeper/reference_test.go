package keeper

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/sitefuncs"
	"github.com/brinemesh/brine/netdevice/netfuncs"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
	"github.com/brinemesh/brine/policy/state/basic"
	"github.com/brinemesh/brine/testbed/manual"
)

func TestReferenceOfDeviceFunctions(t *testing.T) {
	own, states := map[string]string{}, map[string]string{}
	for _, f := range netfuncs.All() {
		own[f.Name] = f.Help()
	}
	for _, f := range netfuncs.States() {
		states[f.Name] = funcs.Help(f.Name, f.Doc, f.Params())
	}
	shared := map[string][]string{}
	names := newTable(sitefuncs.Confined(Masters{})).Names()
	for _, name := range names {
		if module, function, _ := strings.Cut(name, "."); own[name] == "" {
			shared[module] = append(shared[module], function)
		}
	}
	page := manual.Heading(2, "Functions") + manual.Functions(3, own) + manual.Heading(2, "States") + manual.Functions(3, states) +
		manual.Heading(2, "As on a host") + manual.Table("Module", "Functions")
	for _, module := range slices.Sorted(maps.Keys(shared)) {
		page += manual.Row(manual.Code(module), manual.Code(shared[module]...))
	}
	page += "\nThe states are those of " + manual.Code(funcs.Modules(state.NewTable(basic.All()).Names())...) + ".\n"
	manual.Generated(t, "device-functions.md", page)
}
