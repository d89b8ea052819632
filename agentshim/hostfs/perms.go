package hostfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/internal/value"
)

// Mode is permissions as Salt shows them, such as "0644", or "" for none given.
type Mode string

// ParseMode reads a mode as states give it: 644, "0644" or "0o644". None is "".
func ParseMode(v any) (Mode, error) {
	if v == nil || v == "" {
		return "", nil
	}
	if runtime.GOOS == "windows" {
		return "", errors.New("a mode is not supported on Windows")
	}
	digits := strings.Trim(strings.ReplaceAll(value.Str(v), "0o", "0"), `"'`)
	bits, err := strconv.ParseUint(digits, 8, 12)
	if err != nil {
		return "", fmt.Errorf("the mode %s is not up to four octal digits, such as '0644'", value.Repr(v))
	}
	return ModeFrom(uint32(bits)), nil
}

// ModeFrom takes the permissions out of stat's st_mode.
func ModeFrom(bits uint32) Mode { return Mode(fmt.Sprintf("%04o", bits&0o7777)) }

var specialBits = [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid}

// ModeOf gives a file's permissions.
func ModeOf(mode fs.FileMode) Mode {
	bits := uint32(mode.Perm())
	for i, special := range specialBits {
		if mode&special != 0 {
			bits |= 0o1000 << i
		}
	}
	return ModeFrom(bits)
}

// Bits is the mode as a number.
func (m Mode) Bits() uint32 {
	bits, _ := strconv.ParseUint(string(m), 8, 12)
	return uint32(bits)
}

// FileMode is the mode as package os takes it.
func (m Mode) FileMode() fs.FileMode {
	bits := m.Bits()
	mode := fs.FileMode(bits).Perm()
	for i, special := range specialBits {
		if bits&(0o1000<<i) != 0 {
			mode |= special
		}
	}
	return mode
}

// Searchable is the mode for the folders above a file of mode m: whoever may use
// the file may enter them.
func (m Mode) Searchable() Mode {
	if m == "" {
		return ""
	}
	bits := m.Bits() & 0o777
	return ModeFrom(bits | (bits>>1|bits>>2)&0o111)
}

// Account is a user or a group. The zero Account is none.
type Account struct {
	Given any // its name or number
	ID    int // negative if there is no such account
}

// Missing reports an account that was asked for, and does not exist.
func (a Account) Missing() bool { return a.Given != nil && a.ID < 0 }

func (a Account) differs(id int) bool { return a.Given != nil && a.ID != id }

func (a Account) or(id int) int {
	if a.Given == nil {
		return id
	}
	return a.ID
}

func (a Account) String() string { return value.Str(a.Given) }

// User looks up a user's name. A number stands for itself, and None or "" for none.
func User(ctx context.Context, given any) Account {
	return lookUp(given, func(name string) (uint32, bool) {
		user, ok := accounts.DB{}.User(ctx, name)
		return user.UID, ok
	})
}

// Group is [User] for a group.
func Group(ctx context.Context, given any) Account {
	return lookUp(given, func(name string) (uint32, bool) {
		group, ok := accounts.DB{}.Group(ctx, name)
		return group.GID, ok
	})
}

func lookUp(given any, find func(string) (uint32, bool)) Account {
	if id, ok := given.(int64); ok {
		return Account{given, int(id)}
	}
	if !value.Truthy(given) {
		return Account{}
	}
	if id, ok := find(value.Str(given)); ok {
		return Account{given, int(id)}
	}
	return Account{given, -1}
}

// Names gives a file's user and group by name, or by number if they have none.
func Names(ctx context.Context, info fs.FileInfo) (user, group Account) {
	p := PermsOf(info)
	if found, ok := (accounts.DB{}).User(ctx, p.User.String()); ok {
		p.User.Given = found.Name
	}
	if found, ok := (accounts.DB{}).Group(ctx, p.Group.String()); ok {
		p.Group.Given = found.Name
	}
	return p.User, p.Group
}

// Perms are an owner and a mode. What is left out stays as it is or, for a new
// file, is left to the system.
type Perms struct {
	User, Group Account
	Mode        Mode
	// Umask applies to a new file with no Mode, in place of the process's.
	Umask Mode
}

// PermsOf gives all the permissions that a file has.
func PermsOf(info fs.FileInfo) Perms {
	p := Perms{Mode: ModeOf(info.Mode())}
	if uid, gid := Owner(info); uid >= 0 {
		p.User, p.Group = Account{int64(uid), uid}, Account{int64(gid), gid}
	}
	return p
}

// With returns p with another mode.
func (p Perms) With(mode Mode) Perms {
	p.Mode = mode
	return p
}

// Over returns p, with what it leaves out taken from base.
func (p Perms) Over(base Perms) Perms {
	if p.User.Given == nil {
		p.User = base.User
	}
	if p.Group.Given == nil {
		p.Group = base.Group
	}
	if p.Mode == "" {
		p.Mode = base.Mode
	}
	return p
}

// NewMode is the mode that a new file gets, if the widest for its kind is full.
func (p Perms) NewMode(full uint32) Mode {
	switch {
	case p.Mode != "":
		return p.Mode
	case p.Umask != "":
		return ModeFrom(full &^ p.Umask.Bits())
	}
	return ModeFrom(full &^ umask())
}

// Diff tells what a file lacks of p, under the keys user, group and mode. A link
// has no mode.
func (p Perms) Diff(info fs.FileInfo) *value.Map {
	uid, gid := Owner(info)
	if Kind(info) == "link" {
		p.Mode = ""
	}
	return p.diff(uid, gid, ModeOf(info.Mode()))
}

// DiffNew is [Perms.Diff] for a file of some mode that this process would make in dir.
func (p Perms) DiffNew(dir string, mode Mode) *value.Map {
	gid := os.Getegid()
	if info := Stat(dir, true); info != nil && info.Mode()&fs.ModeSetgid != 0 {
		_, gid = Owner(info)
	}
	return p.diff(os.Geteuid(), gid, mode)
}

func (p Perms) diff(uid, gid int, mode Mode) *value.Map {
	changes := &value.Map{}
	if p.User.differs(uid) {
		changes.Set("user", p.User.Given)
	}
	if p.Group.differs(gid) {
		changes.Set("group", p.Group.Given)
	}
	if p.Mode != "" && p.Mode != mode {
		changes.Set("mode", string(p.Mode))
	}
	return changes
}

// Check reports a user or group that does not exist, in Salt's words.
func (p Perms) Check() error {
	text := ""
	if p.User.Missing() {
		text = "User " + p.User.String() + " is not available "
	}
	if p.Group.Missing() {
		text += "Group " + p.Group.String() + " is not available"
	}
	if text == "" {
		return nil
	}
	return fmt.Errorf("%s", text)
}

// Set gives p to path or, with follow, to what it leads to, and tells what changed.
func (p Perms) Set(path string, follow bool) (changes *value.Map, err error) {
	err = at(path, follow, func(dir *os.Root, name string) error {
		changes, err = p.SetIn(dir, name)
		return err
	})
	return changes, err
}

// SetIn is [Perms.Set] for a name in an open folder, which is not followed.
func (p Perms) SetIn(dir *os.Root, name string) (*value.Map, error) {
	info, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	}
	if err := p.Check(); err != nil {
		return nil, err
	}
	changes := p.Diff(info)
	if changes.Has("user") || changes.Has("group") {
		err = dir.Lchown(name, p.User.or(-1), p.Group.or(-1))
	}
	if err == nil && changes.Len() > 0 && Kind(info) != "link" { // a new owner clears setuid
		err = dir.Chmod(name, p.Over(PermsOf(info)).Mode.FileMode())
	}
	if err != nil {
		return nil, err
	}
	return changes, nil
}
