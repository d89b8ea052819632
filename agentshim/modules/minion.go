package modules

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

func minionFuncs() []*funcs.Func {
	return []*funcs.Func{funcs.Define("minion.list", "List the keys of a salt-master on this host.", listMinions)}
}

func listMinions(c *funcs.Call, _ funcs.None) (any, error) {
	pki := strings.ReplaceAll(c.Opts.Text("pki_dir"), "minion", "master")
	keys := &value.Map{}
	for _, state := range []string{"minions", "minions_pre", "minions_rejected", "minions_denied"} {
		var ids []string
		entries, _ := os.ReadDir(filepath.Join(pki, state)) // a host that is no master has none
		for _, entry := range entries {
			if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				ids = append(ids, entry.Name())
			}
		}
		keys.Set(state, value.From(ids))
	}
	return keys, nil
}
