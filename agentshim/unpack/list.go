package unpack

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Listing is what an archive holds, sorted. The names of folders end in a slash.
type Listing struct{ Dirs, Files, Links []string }

// stripped is a name without its first steps. It is empty if none is left.
func (a Archive) stripped(name string) string {
	steps := strings.SplitN(strings.TrimLeft(name, "/"), "/", a.Strip+1)
	if len(steps) <= a.Strip {
		return ""
	}
	return strings.TrimLeft(steps[a.Strip], "/")
}

// List reads the names. It refuses an archive with a member that [Archive.Extract]
// would refuse for what the archive itself holds.
func (a Archive) List(ctx context.Context) (l Listing, err error) {
	links := map[string]bool{}
	err = a.each(ctx, func(m member) error {
		name := a.stripped(m.name)
		if name == "" {
			return nil
		}
		if err := a.vet(m, name); err != nil {
			return err
		}
		for dir := path.Dir(path.Clean(name)); dir != "."; dir = path.Dir(dir) {
			if links[dir] {
				return fmt.Errorf("the archive is refused: its member %q lies behind its link %q", m.name, dir)
			}
		}
		switch m.mode.Type() {
		case fs.ModeDir:
			l.Dirs = append(l.Dirs, name)
		case fs.ModeSymlink:
			l.Links, links[path.Clean(name)] = append(l.Links, name), true
		default:
			l.Files = append(l.Files, name)
			if dir, _ := path.Split(name); dir != "" && a.Format == "zip" {
				l.Dirs = append(l.Dirs, dir)
			}
		}
		return nil
	})
	for _, names := range []*[]string{&l.Dirs, &l.Files, &l.Links} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return l, err
}

func (a Archive) vet(m member, name string) error {
	switch {
	case !filepath.IsLocal(name) || m.mode.IsRegular() && m.link != "" && !filepath.IsLocal(a.stripped(m.link)):
		return fmt.Errorf("the archive is refused: its member %q leads out of the folder", m.name)
	case m.mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		return fmt.Errorf("the archive is refused: its member %q is a device or a pipe; make that with file.mknod", m.name)
	}
	return nil
}

// All lists every name.
func (l Listing) All() []string {
	return slices.Sorted(slices.Values(slices.Concat(l.Dirs, l.Files, l.Links)))
}

// Top lists what lies at the top, with folders that are only implied.
func (l Listing) Top() (top Listing) {
	nested := func(name string) bool { return strings.Contains(name, "/") }
	top.Files, top.Links = slices.DeleteFunc(slices.Clone(l.Files), nested), slices.DeleteFunc(slices.Clone(l.Links), nested)
	for _, name := range l.All() {
		if first, _, below := strings.Cut(name, "/"); below {
			top.Dirs = append(top.Dirs, first+"/")
		}
	}
	top.Dirs = slices.Compact(top.Dirs)
	return top
}
