package unpack

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/agentshim/hostfs"
)

// Options say what is taken from an archive.
type Options struct {
	NoModes, NoOwners bool
	Exclude           []string // names, as stored
}

type extraction struct {
	Archive
	Options
	ctx    context.Context
	root   *os.Root
	owners map[[2]string]hostfs.Perms
}

// Extract writes the members into a folder that exists, and returns their names
// as stored. Root keeps the owners of a tar.
func (a Archive) Extract(ctx context.Context, dir string, o Options) (names []string, err error) {
	root, err := hostfs.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	e := extraction{a, o, ctx, root, map[[2]string]hostfs.Perms{}}
	var folders []member
	err = a.each(ctx, func(m member) error {
		name := a.stripped(m.name)
		if name == "" || slices.Contains(o.Exclude, m.name) {
			return nil
		}
		if err := a.vet(m, name); err != nil {
			return err
		}
		if err := e.put(m, filepath.Clean(name)); err != nil {
			return fmt.Errorf("extract %q: %w", m.name, err)
		}
		if names = append(names, m.name); m.mode.IsDir() {
			folders = append(folders, m)
		}
		return nil
	})
	for _, m := range slices.Backward(folders) { // last, since a mode may forbid writing
		if err == nil {
			err = e.finish(m, filepath.Clean(a.stripped(m.name)))
		}
	}
	return names, err
}

func (e extraction) put(m member, name string) error {
	if m.mode.IsDir() {
		return e.root.MkdirAll(name, 0o777)
	}
	if err := e.root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	switch {
	case m.mode.Type() == fs.ModeSymlink:
		return hostfs.PutIn(e.root, name, func(temp string) error {
			err := e.root.Symlink(m.link, temp)
			if err == nil {
				_, err = e.perms(m).SetIn(e.root, temp)
			}
			return err
		})
	case m.link != "":
		return hostfs.PutIn(e.root, name, func(temp string) error { return e.root.Link(e.stripped(m.link), temp) })
	}
	content, err := m.open()
	if err == nil {
		err = hostfs.WriteIn(e.root, name, content, e.perms(m))
	}
	if err != nil {
		return err
	}
	return e.root.Chtimes(name, m.modified, m.modified)
}

func (e extraction) finish(m member, name string) error {
	if _, err := e.perms(m).SetIn(e.root, name); err != nil {
		return err
	}
	return e.root.Chtimes(name, m.modified, m.modified)
}

// perms finds the owner by name or, failing that, by number.
func (e extraction) perms(m member) (p hostfs.Perms) {
	if m.uid >= 0 && m.gid >= 0 && !e.NoOwners && os.Geteuid() == 0 {
		key := [2]string{m.user, m.group}
		var known bool
		if p, known = e.owners[key]; !known {
			p = hostfs.Perms{User: hostfs.User(e.ctx, m.user), Group: hostfs.Group(e.ctx, m.group)}
			e.owners[key] = p
		}
		if m.user == "" || p.User.Missing() {
			p.User = hostfs.User(e.ctx, int64(m.uid))
		}
		if m.group == "" || p.Group.Missing() {
			p.Group = hostfs.Group(e.ctx, int64(m.gid))
		}
	}
	if m.hasMode && !e.NoModes {
		p.Mode = hostfs.ModeOf(m.mode)
	}
	return p
}

// Confine reports a name of the listing that a link in dir would lead out of it.
// It is for archives that another program is to extract.
func (l Listing) Confine(dir string) error {
	root, err := hostfs.OpenDir(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range l.All() {
		if _, err := root.Stat(filepath.Dir(name)); err != nil && !os.IsNotExist(err) {
			return fmt.Errorf("extract %q: %w", name, err)
		}
	}
	return nil
}
