//go:build unix

package daemon

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/brinemesh/brine/internal/saltconf"
)

// becomeUser has a master that root started run as the config's user. That user
// is given the data folder, and those of Salt's folders that have to be made.
func becomeUser(conf *saltconf.Master, data string, salts ...string) error {
	if conf.User == "root" || conf.User == "" || os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup(conf.User)
	if err != nil {
		return conf.Errorf("user", "%v; create that user, or name another", err)
	}
	names, _ := account.GroupIds() // its own group will do
	var groups []int
	for _, id := range append([]string{account.Gid}, names...) {
		gid, _ := strconv.Atoi(id) // they are numbers on Unix
		groups = append(groups, gid)
	}
	uid, _ := strconv.Atoi(account.Uid)
	for _, dir := range append([]string{data}, salts...) {
		if _, missing := os.Stat(dir); missing != nil || dir == data {
			if err := give(dir, uid, groups[0]); err != nil {
				return conf.Errorf("user", "%v", err)
			}
		}
	}
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(groups[0]), syscall.Setuid(uid)); err != nil {
		return conf.Errorf("user", "cannot become %s: %v", conf.User, err)
	}
	return errors.Join(os.Setenv("HOME", account.HomeDir), os.Setenv("USER", account.Username))
}

// give makes a folder if need be, and hands it over whole unless the user has it already.
func give(dir string, uid, gid int) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) == uid {
		return err
	}
	// The folder itself goes last, so that the user cannot change it meanwhile.
	err = filepath.WalkDir(dir+"/", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && path != dir+"/" {
			err = os.Lchown(path, uid, gid)
		}
		return err
	})
	if err != nil {
		return err
	}
	return os.Chown(dir, uid, gid)
}
