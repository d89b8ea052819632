// Package modules holds the execution functions that touch a host: commands,
// stored grains, and look-ups of files, the network, accounts, services and packages. Each
// file is one of Salt's modules; [All] lists them.
package modules

import (
	"math/rand/v2"
	"slices"

	"github.com/brinemesh/brine/agentshim/system"
	"github.com/brinemesh/brine/policy/funcs"
)

// All returns every function of this package.
func All() []*funcs.Func {
	versions := funcs.Define("test.versions_report", "Tell what this node runs, and on what.", versionsReport)
	return slices.Concat(
		cmdFuncs(), receiveFuncs(), fileFuncs(), fileContentFuncs(), networkFuncs(), accountFuncs(),
		environFuncs(), tempFuncs(), statusFuncs(), system.Funcs(),
		scriptFuncs(), grainsFuncs(), hostsFuncs(),
		cpFuncs(), fileChangeFuncs(), fileEditFuncs(), fileInfoFuncs(), archiveFuncs(), gitFuncs(), gitRepoFuncs(), iniFuncs(),
		[]*funcs.Func{
			defineDig("A"), defineDig("AAAA"),
			funcs.Define("file.find", "List the files under a folder that meet every test.", findFiles),
			funcs.Define("file.sed", "Edit a file with sed; return its pid, retcode, stdout and stderr.", sed),
			funcs.Define("http.query", "Make an HTTP request, and return the reply or an error.", httpQuery),
			funcs.Define("minion.list", "List the keys of a salt-master on this host.", listMinions),
			funcs.Define("test.provider", "Return the name of the Salt module that a module follows on this host, or ''.", provider),
			versions, versions.Alias("test.versions"),
			funcs.Define("test.fib", "Return a Fibonacci number, and the seconds that this took.", fibonacci),
			funcs.Define("test.rand_sleep", "Wait for a random time, then return True.", func(c *funcs.Call, a randomSleepArgs) (any, error) {
				return sleep(c, sleepArgs{rand.Float64() * a.Max})
			}),
			funcs.Define("test.sleep", "Wait, then return True.", sleep),
		},
	)
}

type nameArgs struct {
	Name string `arg:"name,required" help:"Name to look up."`
}
