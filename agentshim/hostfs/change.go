package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// MkdirAll makes a folder and those above it. Each new one gets p.
func MkdirAll(path string, p Perms) error {
	path = filepath.Clean(path)
	if IsDir(path) {
		return nil
	}
	if err := p.Check(); err != nil {
		return err
	}
	if parent := filepath.Dir(path); parent != path {
		if err := MkdirAll(parent, p); err != nil {
			return err
		}
	}
	return at(path, false, func(dir *os.Root, name string) error {
		err := dir.Mkdir(name, p.NewMode(0o777).FileMode().Perm())
		if errors.Is(err, fs.ErrExist) && IsDir(path) {
			return nil // a state that runs in parallel was first
		}
		if err == nil && p.Umask != "" {
			p.Mode = p.NewMode(0o777)
		}
		if err == nil {
			_, err = p.SetIn(dir, name)
		}
		return err
	})
}

// Remove removes a file, a link, or a folder with all that it holds, if it is there.
func Remove(path string) error {
	if !Taken(path) {
		return nil
	}
	return at(path, false, (*os.Root).RemoveAll)
}

// removeEmpty removes a file, a link or an empty folder.
func removeEmpty(path string) error { return at(path, false, (*os.Root).Remove) }

// Symlink makes a link that p owns. A file or link at path is replaced in one step.
func Symlink(target, path string, p Perms) error {
	return at(path, false, func(dir *os.Root, name string) error {
		return PutIn(dir, name, func(temp string) error {
			err := dir.Symlink(target, temp)
			if err == nil {
				_, err = p.SetIn(dir, temp)
			}
			return err
		})
	})
}

// Link makes a hard link. A file at path is replaced in one step.
func Link(target, path string) error {
	return at(target, true, func(from *os.Root, source string) error {
		return at(path, false, func(dir *os.Root, name string) error {
			return PutIn(dir, name, func(temp string) error { return link(from, source, dir, temp) })
		})
	})
}

// Touch sets a file's times, and makes it, with p, if there is none.
func Touch(path string, accessed, modified time.Time, p Perms) error {
	return at(path, true, func(dir *os.Root, name string) error {
		if _, err := dir.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			if err := write(dir, name, strings.NewReader(""), p); err != nil {
				return err
			}
		}
		return dir.Chtimes(name, accessed, modified)
	})
}

// Rename renames within one file system.
func Rename(from, to string) error {
	return at(from, false, func(source *os.Root, old string) error {
		return at(to, false, func(dir *os.Root, name string) error { return rename(source, old, dir, name) })
	})
}

// Move is [Rename] that copies where it must.
func Move(from, to string) error {
	err := Rename(from, to)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if err := Copy(from, to, Perms{}); err != nil {
		return err
	}
	return Remove(from)
}

// Copy copies a file, a link or a whole folder, which is merged into what is at
// to. Each copy has its original's time, and the owner and mode that p leaves out.
func Copy(from, to string, p Perms) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	own := p.Over(PermsOf(info))
	switch Kind(info) {
	case "link":
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return Symlink(target, to, own)
	case "dir":
		err = copyDir(from, to, p)
		if err == nil {
			_, err = own.Set(to, true)
		}
	default:
		err = CopyFile(from, to, own)
	}
	if err != nil {
		return err
	}
	return Touch(to, info.ModTime(), info.ModTime(), own)
}

func copyDir(from, to string, p Perms) error {
	if Within(Real(from), filepath.Join(Real(filepath.Dir(to)), filepath.Base(to))) {
		return fmt.Errorf("%s cannot be copied into itself", from)
	}
	entries, err := os.ReadDir(from)
	if err == nil {
		err = MkdirAll(to, Perms{Mode: "0700"})
	}
	for _, entry := range entries {
		if err == nil {
			err = Copy(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), p)
		}
	}
	return err
}

// CopyFile does [Replace] with the content of a regular file.
func CopyFile(from, to string, p Perms) error {
	f, err := Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	return Replace(to, f, p)
}

// Within reports whether path is dir or lies below it, going by the names alone.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// ParseTime reads seconds since 1970. None stands for fallback.
func ParseTime(v any, fallback time.Time) (time.Time, error) {
	if v == nil {
		return fallback, nil
	}
	seconds, err := strconv.ParseFloat(value.Str(v), 64)
	if err != nil || !(math.Abs(seconds) < 1e12) {
		return fallback, fmt.Errorf("the time %s is not a number of seconds since 1970", value.Repr(v))
	}
	return time.UnixMicro(int64(math.Round(seconds * 1e6))), nil
}

// Prune removes a folder if it is empty and, with recurse, first the empty ones
// in it. It passes over those that have changed in the last days.
func Prune(path string, recurse bool, days int) (removed []string, failures []error) {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if recurse && entry.IsDir() {
			more, failed := Prune(filepath.Join(path, entry.Name()), true, days)
			removed, failures = append(removed, more...), append(failures, failed...)
		}
	}
	if info := Stat(path, false); Kind(info) != "dir" || days > 0 && info.ModTime().After(time.Now().AddDate(0, 0, -days)) {
		return removed, failures
	}
	if err := removeEmpty(path); err != nil {
		return removed, append(failures, err)
	}
	return append(removed, path), failures
}

// PruneReport is the outcome of [Prune] as Salt gives it.
func PruneReport(removed []string, failures []error) *value.Map {
	pairs := value.NewList()
	for _, err := range failures {
		path, text := "", err.Error()
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			if number, ok := errors.AsType[syscall.Errno](err); ok {
				words := number.Error()
				text = fmt.Sprintf("[Errno %d] %s: %s", int(number), strings.ToUpper(words[:1])+words[1:], value.Repr(failed.Path))
			}
			path = failed.Path
		}
		pairs.Items = append(pairs.Items, value.NewList(path, text))
	}
	return value.MapOf("deleted", removed, "errors", pairs)
}
