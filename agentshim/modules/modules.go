// Package modules holds the execution functions that touch a host: commands,
// stored grains, and look-ups of files, the network, accounts, services and packages. Each
// file is one of Salt's modules; [All] lists them.
package modules

import (
	"slices"
	"time"

	"github.com/brinemesh/brine/agentshim/system"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
)

// All returns every function of this package.
func All() []*funcs.Func {
	return slices.Concat(
		cmdFuncs(), receiveFuncs(), fileFuncs(), fileContentFuncs(), networkFuncs(), accountFuncs(),
		environFuncs(), tempFuncs(), statusFuncs(), system.Funcs(),
		scriptFuncs(), grainsFuncs(), hostsFuncs(),
		cpFuncs(), fileChangeFuncs(), fileEditFuncs(), fileInfoFuncs(), archiveFuncs(), gitFuncs(), iniFuncs(),
		[]*funcs.Func{
			defineDig("A"), defineDig("AAAA"),
			funcs.Define("file.find", "List the files under a folder that meet every test.", findFiles),
			funcs.Define("http.query", "Make an HTTP request, and return the reply or an error.", httpQuery),
			funcs.Define("minion.list", "List the keys of a salt-master on this host.", listMinions),
			funcs.Define("test.provider", "Return the name of the Salt module that a module follows on this host, or ''.", provider),
			funcs.Define("test.sleep", "Wait, then return True.", sleep),
		},
	)
}

type nameArgs struct {
	Name string `arg:"name,required" help:"Name to look up."`
}

type sleepArgs struct {
	Length float64 `arg:"length,required" help:"Seconds to wait."`
}

func sleep(c *funcs.Call, a sleepArgs) (any, error) {
	wake.Sleep(c.Ctx, seconds(a.Length))
	return true, c.Ctx.Err()
}

func seconds(n float64) time.Duration { return time.Duration(min(n, 1e9) * float64(time.Second)) }
