package tree

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"sort"
	"strings"
)

// The types of an [Entry], as stat gives them in a mode.
const (
	ModeType = 0o170000
	ModeDir  = 0o040000
	ModeFile = 0o100000
	// ModeLink is a link that leads to nothing that is served. A link that does
	// has its target's mode and content.
	ModeLink = 0o120000
)

// Sum is the SHA-256 of a file's content.
type Sum [sha256.Size]byte

// Env is one environment.
type Env struct {
	Name    string  `cbor:"1,keyasint"`
	Entries []Entry `cbor:"2,keyasint,omitempty"` // in the order that [Overlay] gives
	// Unlisted leaves the environment out of [Tree.Envs].
	Unlisted bool `cbor:"3,keyasint,omitempty"`
	// Roots are the folders that the entries were found in, if any.
	Roots []string `cbor:"4,keyasint,omitempty"`
}

// Entry is a file, folder or link.
type Entry struct {
	Path     string `cbor:"1,keyasint"` // clean and relative, with slashes
	Mode     uint32 `cbor:"2,keyasint"`
	Sum      Sum    `cbor:"3,keyasint,omitzero"`
	Link     string `cbor:"4,keyasint,omitempty"` // the target, if nodes are to see this as a link
	Empty    bool   `cbor:"5,keyasint,omitempty"` // a folder with nothing in it
	Unlisted bool   `cbor:"6,keyasint,omitempty"` // served by name only
	Root     int    `cbor:"7,keyasint,omitempty"` // an index into Env.Roots
}

// IsDir reports whether e is a folder, or a link to one.
func (e Entry) IsDir() bool { return e.Mode&ModeType == ModeDir }

// IsFile reports whether e has content.
func (e Entry) IsFile() bool { return e.Mode&ModeType == ModeFile }

// compare orders entries by path. One path can be a folder in one layer and a
// file in another, so the type counts too.
func compare(a, b Entry) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Mode&ModeType, b.Mode&ModeType))
}

// Overlay merges lists of entries into one, sorted. The first to have a path wins.
func Overlay(layers ...[]Entry) []Entry {
	all := slices.Concat(layers...)
	slices.SortStableFunc(all, compare)
	merged := all[:0]
	for _, e := range all {
		if n := len(merged); n > 0 && merged[n-1].Path == e.Path && merged[n-1].IsDir() == e.IsDir() {
			merged[n-1].Empty = merged[n-1].Empty && e.Empty
			continue
		}
		merged = append(merged, e)
	}
	return merged
}

// Under returns the entries whose paths begin with prefix.
func (env Env) Under(prefix string) []Entry {
	rest := env.Entries[sort.Search(len(env.Entries), func(i int) bool { return env.Entries[i].Path >= prefix }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].Path, prefix) })]
}

// File finds the file with exactly that path.
func (env Env) File(path string) (Entry, bool) {
	i, ok := slices.BinarySearchFunc(env.Entries, Entry{Path: path, Mode: ModeFile}, compare)
	if !ok {
		return Entry{}, false
	}
	return env.Entries[i], true
}

func (env Env) equal(other Env) bool {
	return env.Name == other.Name && env.Unlisted == other.Unlisted &&
		slices.Equal(env.Roots, other.Roots) && slices.Equal(env.Entries, other.Entries)
}

// MergeEnvs overlays the environments of several trees, name by name. Where
// trees share a path, the first wins.
func MergeEnvs(trees ...*Tree) []Env {
	var merged []Env
	for _, t := range trees {
		for _, env := range t.envs {
			if i := slices.IndexFunc(merged, func(m Env) bool { return m.Name == env.Name }); i >= 0 {
				merged[i].Unlisted = merged[i].Unlisted && env.Unlisted
			} else {
				merged = append(merged, Env{Name: env.Name, Unlisted: env.Unlisted})
			}
		}
	}
	for i := range merged {
		layers := make([][]Entry, len(trees))
		for j, t := range trees {
			env, _ := t.Env(merged[i].Name)
			layers[j] = env.Entries
		}
		merged[i].Entries = Overlay(layers...)
		for j := range merged[i].Entries {
			merged[i].Entries[j].Root = 0
		}
	}
	return merged
}
