package file

import (
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
)

// attrChange is what chattr must do to a file. The zero attrChange is nothing.
type attrChange struct {
	f                *wanted
	old, add, remove string
}

func (f *wanted) compareAttrs() (attrChange, error) {
	if f.Attrs == nil {
		return attrChange{}, nil
	}
	line, err := hostcmd.Run(f.c.Call, "lsattr", hostfs.Real(f.path))
	letters, _, _ := strings.Cut(line, " ")
	old, want := keepLetters(letters, "aAcCdDeijPsStTu", true), value.Str(f.Attrs)
	return attrChange{f, old, keepLetters(want, old, false), keepLetters(old, want+"e", false)}, err // e cannot be removed
}

// keepLetters returns the letters that are, or are not, in a set.
func keepLetters(letters, set string, in bool) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(set, r) != in {
			return -1
		}
		return r
	}, letters)
}

// note adds to changes, and reports whether there was anything to add.
func (a attrChange) note(changes *value.Map) bool {
	if a.add+a.remove != "" {
		changes.Set("attrs", value.MapOf("old", a.old, "new", a.f.Attrs))
	}
	return a.add+a.remove != ""
}

func (a attrChange) set() error {
	if a.add+a.remove == "" {
		return nil
	}
	if err := hostfs.Vet(a.f.path); err != nil {
		return err
	}
	argv := append([]string{"chattr"}, hostcmd.Flag(a.add != "", "+"+a.add)...)
	argv = append(argv, hostcmd.Flag(a.remove != "", "-"+a.remove)...)
	return hostcmd.Do(a.f.c.Call, append(argv, hostfs.Real(a.f.path))...)
}

// setAttrs is for a file that has just been written, and so has lost its letters.
func (f *wanted) setAttrs(changes *value.Map) error {
	attrs, err := f.compareAttrs()
	if err != nil {
		return err
	}
	attrs.note(changes)
	return attrs.set()
}
