package manual

import (
	"testing"

	"github.com/brinemesh/brine/agentshim/agent"
	"github.com/brinemesh/brine/agentshim/states"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/runners/wheel"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/testbed/sim"
)

func docsOf(table *funcs.Table) map[string]string {
	return Docs(table.Names(), func(name string) string {
		f, _ := table.Lookup(name)
		return f.Help()
	})
}

func TestReferenceOfTheAgentsFunctions(t *testing.T) {
	Generated(t, "agent-functions.md", Functions(2, docsOf(agent.Table())))
}

func TestReferenceOfTheAgentsStates(t *testing.T) {
	table := states.Table()
	Generated(t, "agent-states.md", Functions(2, Docs(table.Names(), func(name string) string {
		f := table.Lookup(name)
		return funcs.Help(name, f.Doc, f.Params())
	})))
}

func TestReferenceOfRunners(t *testing.T) {
	var runners *value.Map
	sim.Run(t, 1, func(w *sim.World) {
		result, err := w.Leader().Client.CallRunner(w.Context(), client.RunnerRequest{Call: client.Call{Function: "doc.runner"}})
		w.Must(err)
		data, err := value.Packed(result.PackedReturn).Unpack()
		w.Must(err)
		runners, _ = data.(*value.Map)
	})
	Generated(t, "runners.md", Heading(2, "Runners")+Functions(3, Docs(runners.Names(), func(name string) string { return runners.Text(name) }))+
		Heading(2, "Wheel functions")+Functions(3, docsOf(funcs.NewTable(wheel.Funcs(nil)))))
}
