//go:build unix

package file

import (
	"context"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/internal/value"
)

// ownership gives the part of file.stats that depends on the system.
func ownership(ctx context.Context, path string, _ fs.FileInfo) *value.Map {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return &value.Map{}
	}
	at := func(t unix.Timespec) float64 { return float64(t.Nano()) / 1e9 }
	return value.MapOf("inode", st.Ino, "uid", st.Uid, "gid", st.Gid,
		"group", accounts.GroupName(ctx, int64(st.Gid)), "user", accounts.UserName(ctx, int64(st.Uid)),
		"atime", at(st.Atim), "mtime", at(st.Mtim), "ctime", at(st.Ctim))
}

func accessible(path string, bits uint32) bool { return unix.Access(path, bits) == nil }
