package impact

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/policy/compile"
)

func (c *Change) exists(p place) bool {
	_, found := c.After.Stat(p.env, p.path)
	return found
}

// missingInclude tells of the first SLS that one includes in vain, and where that would lie.
func (n *node) missingInclude(path, name string, r rendered) (problem string, files []place) {
	if r.err != nil || path == n.TopFile() {
		return "", nil
	}
	for _, included := range compile.Includes(compile.Name{Env: n.Env, SLS: name}, path, r.result.Data) {
		stem := strings.ReplaceAll(included.SLS, ".", "/")
		files = []place{{included.Env, stem + ".sls"}, {included.Env, stem + "/init.sls"}}
		if !strings.ContainsAny(stem, "*?[") && !slices.ContainsFunc(files, n.exists) {
			return "it includes " + included.SLS + ", which does not exist", files
		}
	}
	return "", nil
}

// missingSource tells of the first state whose one source is neither a file nor a folder of the tree.
func (c *Change) missingSource(chunks []*compile.Chunk) string {
	for _, chunk := range chunks {
		source, _ := chunk.Low.Get("source").(string)
		if name, served := strings.CutPrefix(source, "salt://"); served && clean(name) != "" && !slices.ContainsFunc(c.named(c.Env, name, false), c.exists) {
			return "its source " + source + " does not exist"
		}
	}
	return ""
}
