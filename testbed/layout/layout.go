// Package layout holds the rules for the shape of this repository: which
// folders it has, and which packages may import which. Its test enforces them.
package layout

import (
	"fmt"
	"slices"
	"strings"
)

const module = "github.com/brinemesh/brine/"

// mayImport has, for each top-level folder of code, the others that it may import.
var mayImport = map[string][]string{
	"internal":  {},
	"consensus": {"internal"},
	"policy":    {"internal"},
	"agentshim": {"internal", "policy"},
	"netdevice": {"internal", "policy"},
	"relay":     {"internal", "policy", "agentshim", "netdevice"},
	"master":    {"internal", "policy", "consensus"},
	"cmd":       {"internal", "policy", "consensus", "agentshim", "netdevice", "relay", "master"},
	"testbed":   {"internal", "policy", "consensus", "agentshim", "netdevice", "relay", "master", "cmd"},
}

// otherFolders are the top-level folders without Go code.
var otherFolders = []string{".ci", "docs"}

// masterLayers orders the master's features. None may link one from an earlier layer.
var masterLayers = [][]string{
	{"master/api"},
	{"master/automation"},
	{"master/gate"},
	{"master/jobs"},
	{"master/fleet", "master/revision", "master/events"},
}

// neverLinks has, for a package and those below it, what it may not link even
// by way of others.
var neverLinks = map[string][]string{
	"cmd/brine-agent": {module + "consensus", module + "master", module + "policy/risk", "github.com/hashicorp/raft", "github.com/go-git"},
	"master/client":   {module},
}

// Package is one of the module's packages, as `go list -json` describes it.
// The imports of its tests are free of the rules.
type Package struct {
	ImportPath string
	Doc        string
	GoFiles    []string
	Imports    []string
	Deps       []string
}

// CheckFolder returns an error if the repository may not have this top-level folder.
func CheckFolder(name string) error {
	if _, ok := mayImport[name]; !ok && !slices.Contains(otherFolders, name) {
		return fmt.Errorf("%s/ is not one of the fixed top-level folders; move its files into one", name)
	}
	return nil
}

// Faults describes each rule that the package breaks.
func (p Package) Faults() []string {
	var faults []string
	self := strings.TrimPrefix(p.ImportPath, module)
	if p.Doc == "" && len(p.GoFiles) > 0 {
		faults = append(faults, self+" has no package comment")
	}
	from := folder(self)
	for _, path := range p.Imports {
		other, ours := strings.CutPrefix(path, module)
		if to := folder(other); ours && to != from && !slices.Contains(mayImport[from], to) {
			faults = append(faults, fmt.Sprintf("%s imports %s, but %s/ may not import %s/", self, other, from, to))
		}
	}
	for _, banned := range bannedFor(self) {
		if i := slices.IndexFunc(p.Deps, func(path string) bool { return within(path, banned) }); i >= 0 {
			faults = append(faults, fmt.Sprintf("%s may not link %s", self, strings.TrimPrefix(p.Deps[i], module)))
		}
	}
	return faults
}

func bannedFor(path string) []string {
	var banned []string
	for root, others := range neverLinks {
		if within(path, root) {
			banned = append(banned, others...)
		}
	}
	for i, layer := range masterLayers {
		if slices.ContainsFunc(layer, func(root string) bool { return within(path, root) }) {
			for _, earlier := range slices.Concat(masterLayers[:i]...) {
				banned = append(banned, module+earlier)
			}
		}
	}
	return banned
}

func folder(path string) string {
	first, _, _ := strings.Cut(path, "/")
	return first
}

// within says whether path is root or lies below it.
func within(path, root string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(root, "/")+"/")
}
