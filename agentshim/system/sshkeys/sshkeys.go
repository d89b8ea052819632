// Package sshkeys edits authorized_keys and known_hosts: Salt's states ssh_auth
// and ssh_known_hosts, and the functions of its module ssh. [Funcs] and [States]
// list them.
package sshkeys

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("ssh_auth.present", "Let a key sign in as a user.", planKey),
		state.Define("ssh_auth.absent", "Keep a key from signing in as a user.", planNoKey),
		state.Define("ssh_auth.manage", "Let exactly these keys sign in as a user.", planKeys),
		state.Define("ssh_known_hosts.present", "Record a host's key.", planKnown),
		state.Define("ssh_known_hosts.absent", "Forget a host's keys.", planUnknown),
	}
}

// Funcs returns the execution functions of the module ssh.
func Funcs() []*funcs.Func { return slices.Concat(authFuncs(), knownFuncs()) }

type hashArgs struct {
	HashType string `arg:"fingerprint_hash_type,keyword" default:"sha256" help:"Hash of fingerprints: md5, sha1, sha256 or sha512."`
}

// Check implements [state.Checker].
func (a hashArgs) Check() error {
	if a.fingerprint("AAAA") == "" {
		return fmt.Errorf("the fingerprint_hash_type '%s' is not supported; use md5, sha1, sha256 or sha512", a.HashType)
	}
	return nil
}

// fingerprint is "" for what is no key.
func (a hashArgs) fingerprint(key string) string {
	blob, err := base64.StdEncoding.DecodeString(key)
	if err != nil || len(blob) == 0 {
		return ""
	}
	s5, s1, s256, s512 := md5.Sum(blob), sha1.Sum(blob), sha256.Sum256(blob), sha512.Sum512(blob)
	sum := map[string][]byte{"md5": s5[:], "sha1": s1[:], "sha256": s256[:], "sha512": s512[:]}[strings.ToLower(a.HashType)]
	return strings.ReplaceAll(fmt.Sprintf("% x", sum), " ", ":")
}

// keyFile is a file of keys, with the edits so far.
type keyFile struct {
	path  string
	lines []string
	user  string         // "" for a file of the system's
	owner *accounts.User // nil if there is no such user, which an earlier state may yet make
}

// open reads a file, whose path may be relative to a user's home and hold %u and %h.
func open(c *funcs.Call, user, config string) (f *keyFile, err error) {
	f = &keyFile{path: config, user: user}
	if user != "" {
		owner, exists := accounts.DB{}.User(c.Ctx, user)
		if !exists {
			return f, nil
		}
		f.owner, f.path = &owner, strings.NewReplacer("%%", "%", "%u", user, "%h", owner.Home).Replace(config)
		if !filepath.IsAbs(f.path) {
			f.path = filepath.Join(owner.Home, f.path)
		}
	} else if !filepath.IsAbs(config) {
		return f, state.Failf(`If not specifying a "user", specify an absolute "config".`)
	}
	if err = hostfs.Vet(f.path); err == nil {
		f.lines, err = linefile.Read(f.path)
	}
	return f, err
}

func (f *keyFile) save(c *funcs.Call) error {
	file, folder := hostfs.Perms{Mode: "0644"}, hostfs.Perms{Mode: "0755"}
	if f.user != "" {
		if f.owner == nil || hostfs.Within(f.owner.Home, f.path) && !hostfs.IsDir(f.owner.Home) {
			return state.Failf("Failed to add the ssh key. Is the home directory available, and/or does the key file exist?")
		}
		file = hostfs.Perms{User: hostfs.User(c.Ctx, int64(f.owner.UID)), Group: hostfs.Group(c.Ctx, int64(f.owner.GID)), Mode: "0600"}
		folder = file.With("0700")
	}
	if hostfs.Exists(f.path) {
		return hostfs.WriteText(f.path, linefile.Join(f.lines))
	}
	dir := filepath.Dir(f.path)
	err := hostfs.MkdirAll(filepath.Dir(dir), hostfs.Perms{Mode: "0755"})
	if err == nil {
		err = hostfs.MkdirAll(dir, folder)
	}
	if err == nil {
		err = hostfs.Write(f.path, strings.NewReader(linefile.Join(f.lines)), file)
	}
	if err == nil && proc.Which("restorecon") != "" { // or SELinux would keep sshd from reading it
		_, err = hostcmd.Ask(c, "restorecon", dir, f.path)
	}
	return err
}
