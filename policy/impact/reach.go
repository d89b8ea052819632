package impact

import (
	"bytes"
	"cmp"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/value"
)

// maxScanned is the size of the largest file that is searched for the names of others.
const maxScanned = 1 << 20

// patterns find the files that a template names, in whichever branch.
type patterns struct{ ownFolder, served, importing, quoted *regexp.Regexp }

var sourcePatterns = sync.OnceValue(func() patterns {
	return patterns{
		ownFolder: regexp.MustCompile(`\{\{-?\s*(?:tpldir|slspath)\s*-?\}\}`),
		served:    regexp.MustCompile(`salt://([^\s'",\]}{]*)(\{?)`),
		importing: regexp.MustCompile(`\{%[-+]?\s*(?:import\w*|from|include|extends)\s[^%]*`),
		quoted:    regexp.MustCompile(`['"]([^'"]+)['"]`),
	}
})

func clean(name string) string { return path.Clean("/" + name)[1:] }

// mentions lists the files that a file imports or serves, as far as its text tells.
func (c *Change) mentions(p place) []place {
	found, known := c.mentioned[p]
	if known {
		return found
	}
	var data []byte
	if info, ok := c.After.Stat(p.env, p.path); ok && info.Size <= maxScanned {
		data, _ = c.After.ReadFile(c.ctx, p.env, p.path) // an unreadable file fails its render
	}
	re := sourcePatterns()
	if bytes.Contains(data, []byte("salt://")) {
		text := re.ownFolder.ReplaceAllLiteralString(string(data), path.Dir(p.path))
		for _, match := range re.served.FindAllStringSubmatch(text, -1) {
			found = append(found, c.named(p.env, match[1], match[2] != "")...)
		}
	}
	for _, tag := range re.importing.FindAll(data, -1) {
		for _, match := range re.quoted.FindAllSubmatch(tag, -1) {
			found = append(found, importable(p, string(match[1]))...)
		}
	}
	c.mentioned[p] = found
	return found
}

// importable lists what a name in an import may mean. One that begins with a
// slash is taken to follow a folder of the importer's, such as tpldir.
func importable(from place, name string) (all []place) {
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		name = path.Join(path.Dir(from.path), name)
	}
	for dir := path.Dir(from.path); strings.HasPrefix(name, "/") && dir != "."; dir = path.Dir(dir) {
		all = append(all, place{from.env, clean(dir + name)})
	}
	return append(all, place{from.env, clean(name)})
}

// named lists the files that follow salt://: one, those of a folder, or if the name is partial all that begin so.
func (c *Change) named(env, name string, partial bool) (all []place) {
	name, query, _ := strings.Cut(name, "?")
	arguments, _ := url.ParseQuery(query)
	env, prefix := cmp.Or(arguments.Get("saltenv"), env), clean(name)+"/"
	if partial && !strings.HasSuffix(name, "/") {
		prefix = clean(name)
	}
	if clean(name) == "" {
		return nil
	}
	before, _ := c.Before.Env(env)
	after, _ := c.After.Env(env)
	for _, e := range slices.Concat(before.Under(prefix), after.Under(prefix)) {
		all = append(all, place{env, e.Path})
	}
	return append(all, place{env, clean(name)})
}

// reach lists the changed files among some, and among all that those mention.
func (c *Change) reach(start ...place) []string {
	seen, changed := map[place]bool{}, map[string]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		if p := queue[0]; !seen[p] {
			if seen[p] = true; c.differs(p) {
				changed[p.path] = true
			}
			queue = append(queue, c.mentions(p)...)
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

// servedBy lists the changed files that rendered data reaches through salt://.
func (c *Change) servedBy(env string, data any) (changed []string) {
	eachScalar(data, "", func(_ string, v any) {
		text, _ := v.(string)
		name, ok := strings.CutPrefix(text, "salt://")
		if !ok {
			return
		}
		reached, known := c.reached[place{env, name}]
		if !known {
			reached = c.reach(c.named(env, name, false)...)
			c.reached[place{env, name}] = reached
		}
		changed = append(changed, reached...)
	})
	slices.Sort(changed)
	return slices.Compact(changed)
}

// eachScalar visits the leaves of data. If path is not "", each comes with its keys added to that.
func eachScalar(data any, path string, visit func(path string, v any)) {
	var walk func(v any, path string, depth int)
	walk = func(v any, path string, depth int) {
		m, isMap := v.(*value.Map)
		items, isList := value.Items(v)
		if depth > value.MaxDepth || !isMap && !isList {
			visit(path, v)
			return
		}
		for _, item := range items {
			walk(item, path, depth+1)
		}
		for key, item := range m.All() {
			below := path
			if path != "" {
				below += ":" + value.Str(key)
			}
			walk(item, below, depth+1)
		}
	}
	walk(data, path, 0)
}
