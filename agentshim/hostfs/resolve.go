package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const maxLinks = 40

// PlantedError reports a link that root will not follow: a user other than root
// owns it, could have put it where it is, and does not own what it leads to.
type PlantedError struct {
	Link, Target string
	UID          int
}

func (e *PlantedError) Error() string {
	return fmt.Sprintf("the link %s belongs to user %d, but %s, to which it leads, does not; remove the link, or give it to root if it is meant", e.Link, e.UID, e.Target)
}

// at calls do with the folder that holds path, and the name in it. With follow,
// a link in the last place is followed too. The folder is held open, so that
// nobody can swap it for a link meanwhile.
func at(path string, follow bool, do func(dir *os.Root, name string) error) error {
	if !filepath.IsAbs(path) {
		var err error
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
	}
	var w walker
	defer w.leave(0)
	name, err := w.start(path, follow)
	if err == nil {
		err = do(w.here(), name)
	}
	// Name the file as the caller knows it.
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: strings.TrimSuffix(failed.Op, "at"), Path: path, Err: failed.Err}
	}
	if failed, ok := errors.AsType[*os.LinkError](err); ok {
		return &fs.PathError{Op: strings.TrimSuffix(failed.Op, "at"), Path: path, Err: failed.Err}
	}
	return err
}

// OpenDir opens a folder, out of which no name can then lead.
func OpenDir(path string) (root *os.Root, err error) {
	err = at(path, true, func(dir *os.Root, name string) error {
		root, err = dir.OpenRoot(name)
		return err
	})
	return root, err
}

// Vet reports a planted link on the way to path, which need not exist. It is for
// paths that are handed to another program.
func Vet(path string) error {
	err := at(path, true, func(*os.Root, string) error { return nil })
	if _, planted := errors.AsType[*PlantedError](err); planted {
		return err
	}
	return nil
}

// walker resolves a path one name at a time.
type walker struct {
	dirs  []*os.Root // from the top down
	links int
}

func (w *walker) here() *os.Root { return w.dirs[len(w.dirs)-1] }

func (w *walker) leave(depth int) {
	for _, dir := range w.dirs[depth:] {
		dir.Close()
	}
	w.dirs = w.dirs[:depth]
}

func (w *walker) start(path string, follow bool) (string, error) {
	top, isRoot := "/", os.Geteuid() == 0
	if !isRoot { // who has no rights to lend, and may not be able to list every parent
		if follow {
			path = Real(path)
		}
		top = filepath.Dir(filepath.Clean(path))
	}
	dir, err := os.OpenRoot(top)
	if err != nil {
		return "", err
	}
	if w.dirs = append(w.dirs, dir); !isRoot {
		return filepath.Base(path), nil
	}
	return w.find(path, follow)
}

// find goes to the folder that holds path, and returns the name in it.
func (w *walker) find(path string, follow bool) (name string, err error) {
	if strings.HasPrefix(path, "/") {
		w.leave(1)
	}
	name = "."
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	for i, part := range parts {
		if err := w.enter(name); err != nil {
			return "", err
		}
		if name = part; part == ".." {
			w.leave(max(1, len(w.dirs)-1))
			name = "."
		} else if follow || i < len(parts)-1 {
			if name, err = w.follow(part); err != nil {
				return "", err
			}
		}
	}
	return name, nil
}

func (w *walker) enter(name string) error {
	if name == "." {
		return nil
	}
	seen, err := w.here().Lstat(name)
	if err != nil {
		return err
	}
	if !seen.IsDir() {
		return &fs.PathError{Op: "open", Path: name, Err: syscall.ENOTDIR}
	}
	dir, err := w.here().OpenRoot(name)
	if err != nil {
		return err
	}
	w.dirs = append(w.dirs, dir)
	return unmoved(dir, ".", seen)
}

func unmoved(dir *os.Root, name string, seen fs.FileInfo) error {
	now, err := dir.Lstat(name)
	if err == nil && !os.SameFile(seen, now) {
		err = fmt.Errorf("%s was replaced while in use", filepath.Join(dir.Name(), name))
	}
	return err
}

// follow goes to what name leads to, if it is a link.
func (w *walker) follow(name string) (string, error) {
	dir := w.here()
	link, _ := dir.Lstat(name)
	if Kind(link) != "link" {
		return name, nil
	}
	if w.links++; w.links > maxLinks {
		return "", &fs.PathError{Op: "open", Path: name, Err: syscall.ELOOP}
	}
	target, unread := dir.Readlink(name)
	holder, err := dir.Stat(".")
	if err := errors.Join(unread, err, unmoved(dir, name, link)); err != nil {
		return "", err
	}
	planter, _ := Owner(link)
	keeper, _ := Owner(holder)
	planted := &PlantedError{filepath.Join(dir.Name(), name), target, planter}
	end, err := w.find(target, true)
	if planter == 0 || keeper == 0 && holder.Mode()&0o022 == 0 {
		return end, err
	}
	if err != nil {
		return "", planted
	}
	reached, err := w.here().Lstat(end)
	if err != nil {
		if reached, err = w.here().Stat("."); err != nil {
			return "", err
		}
	}
	if owner, _ := Owner(reached); owner != planter {
		return "", planted
	}
	return end, nil
}
