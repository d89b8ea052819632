package beacon

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// maxRead bounds the bytes of events that one look takes from the kernel's queue.
const maxRead = 64 << 10

var masks = map[string]uint32{
	"access": unix.IN_ACCESS, "attrib": unix.IN_ATTRIB, "close_nowrite": unix.IN_CLOSE_NOWRITE, "close_write": unix.IN_CLOSE_WRITE,
	"create": unix.IN_CREATE, "delete": unix.IN_DELETE, "delete_self": unix.IN_DELETE_SELF, "modify": unix.IN_MODIFY,
	"move_self": unix.IN_MOVE_SELF, "moved_from": unix.IN_MOVED_FROM, "moved_to": unix.IN_MOVED_TO, "open": unix.IN_OPEN,
	"unmount": unix.IN_UNMOUNT, "ignored": unix.IN_IGNORED,
	"excl_unlink": unix.IN_EXCL_UNLINK, "oneshot": unix.IN_ONESHOT, "onlydir": unix.IN_ONLYDIR,
}

type pathOptions struct {
	Mask    any  `arg:"mask" help:"What to tell of; create, delete and modify unless given."`
	Recurse bool `arg:"recurse" help:"Also watch the folders within."`
	AutoAdd bool `arg:"auto_add" help:"Also watch new folders."`
	Exclude any  `arg:"exclude" help:"Prefixes, globs or {expression: {regex: True}} to pass over."`
}

// target is a path that the configuration names.
type target struct {
	*pathOptions
	path     string
	mask     uint32
	excludes []func(path string) bool
	watched  bool
}

type watch struct {
	*target
	path string
}

type inotify struct {
	targets  []*target
	coalesce bool
	fd       int
	watches  map[int32]watch // nil until it is open
}

func newInotify(options *value.Map) (watcher, error) {
	o, err := bind[struct {
		Files    *value.Map `arg:"files,required" help:"Paths, each with its options."`
		Coalesce bool       `arg:"coalesce" help:"Tell once of what happens several times between two looks."`
	}](options)
	w := &inotify{coalesce: o.Coalesce}
	for path, given := range o.Files.All() {
		own, _ := given.(*value.Map)
		t, bad := newTarget(value.Str(path), own)
		if w.targets = append(w.targets, t); bad != nil {
			return nil, fmt.Errorf("for %v: %w", path, bad)
		}
	}
	return w, err
}

func newTarget(path string, options *value.Map) (t *target, err error) {
	t = &target{path: filepath.Clean(path)}
	if t.pathOptions, err = bind[pathOptions](options); err != nil {
		return nil, err
	}
	for _, name := range value.Listed(t.Mask) {
		if t.mask |= masks[value.Str(name)]; masks[value.Str(name)] == 0 {
			return nil, fmt.Errorf("'%v' is no mask of inotify, such as modify or close_write", name)
		}
	}
	t.mask = cmp.Or(t.mask, unix.IN_CREATE|unix.IN_DELETE|unix.IN_MODIFY)
	for _, item := range value.Listed(t.Exclude) {
		exclude, err := parseExclude(item)
		if err != nil {
			return nil, err
		}
		t.excludes = append(t.excludes, exclude)
	}
	return t, nil
}

func parseExclude(item any) (func(string) bool, error) {
	pattern := value.Str(item)
	if m, _ := item.(*value.Map); m.Len() == 1 {
		if pattern = value.Str(m.Keys()[0]); value.Truthy(m.Map(pattern).Get("regex")) {
			re, err := pyre.Compile(pattern, 0)
			return func(path string) bool { match, _ := re.Search(path); return match != nil }, err
		}
	}
	if strings.Contains(pattern, "*") {
		return func(path string) bool { return glob.Match(pattern, path) }, nil
	}
	return func(path string) bool { return strings.HasPrefix(path, pattern) }, nil
}

func (t *target) excluded(path string) bool {
	return slices.ContainsFunc(t.excludes, func(matches func(string) bool) bool { return matches(path) })
}

// Look reads what has happened, and then watches the paths that have appeared or been replaced.
func (w *inotify) Look(*funcs.Call) (seen []*value.Map, err error) {
	if w.watches == nil {
		if w.fd, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
			return nil, fmt.Errorf("start inotify: %w", err)
		}
		w.watches = map[int32]watch{}
	}
	seen, err = w.read()
	for _, t := range w.targets {
		if _, missing := os.Stat(t.path); !t.watched && missing == nil {
			t.watched, err = true, errors.Join(err, w.add(t, t.path, t.Recurse))
		}
	}
	return seen, err
}

func (w *inotify) add(t *target, root string, recurse bool) error {
	mask := t.mask
	if t.AutoAdd {
		mask |= unix.IN_CREATE | unix.IN_MOVED_TO
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path != root && (!entry.IsDir() || t.excluded(path)) {
			return nil // it has gone, or is not to be watched
		}
		wd, err := unix.InotifyAddWatch(w.fd, path, mask|unix.IN_MASK_ADD)
		if err != nil {
			return fmt.Errorf("watch %s: %w", path, err)
		}
		if w.watches[int32(wd)] = (watch{t, path}); !recurse {
			return fs.SkipAll
		}
		return nil
	})
}

func (w *inotify) read() (seen []*value.Map, err error) {
	buffer, told := make([]byte, maxRead), map[[2]string]bool{}
	n, _ := unix.Read(w.fd, buffer) // it fails when nothing has happened
	for rest := buffer[:max(n, 0)]; len(rest) >= unix.SizeofInotifyEvent; {
		wd, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
		name := string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00"))
		rest = rest[end:]
		if mask&unix.IN_Q_OVERFLOW != 0 {
			err = errors.New("files changed faster than inotify could be read, and some events are lost")
		}
		at, known := w.watches[wd]
		path := filepath.Join(at.path, name)
		if !known {
			continue
		}
		if mask&unix.IN_IGNORED != 0 {
			delete(w.watches, wd)
			at.watched = at.watched && at.path != at.target.path
		}
		if at.excluded(path) {
			continue
		}
		if at.AutoAdd && mask&unix.IN_ISDIR != 0 && mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 {
			err = errors.Join(err, w.add(at.target, path, true))
		}
		if key := [2]string{path, maskName(mask)}; mask&(at.mask|unix.IN_IGNORED) != 0 && !told[key] {
			told[key] = w.coalesce
			seen = append(seen, value.MapOf("tag", at.path, "path", path, "change", key[1]))
		}
	}
	return seen, err
}

func maskName(mask uint32) (text string) {
	for name, bit := range masks {
		if mask&^unix.IN_ISDIR == bit {
			text = "IN_" + strings.ToUpper(name)
		}
	}
	if mask&unix.IN_ISDIR != 0 {
		text += "|IN_ISDIR"
	}
	return text
}

func (w *inotify) Close() error {
	if w.watches == nil {
		return nil
	}
	return unix.Close(w.fd)
}
