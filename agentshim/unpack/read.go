// Package unpack lists and extracts tar and zip archives. No member can lead out
// of the folder, and no file is ever left half written. Start at [Archive].
package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/brinemesh/brine/agentshim/hostfs"
)

// An archive holds at most MaxMembers members, of MaxSize bytes in all.
const (
	MaxMembers = 1 << 21
	MaxSize    = 100 << 30
)

const maxLinkTarget = 4096

// Archive is a file on this host.
type Archive struct {
	Path     string
	Format   string // tar, which may be compressed with gzip, bzip2, xz or zstd; or zip
	Password string // of a zip
	Strip    int    // steps to drop from the start of each name
}

// Format tells the format from a file's name, or gives "".
func Format(name string) string {
	name = strings.ToLower(name)
	for ending := range strings.FieldsSeq(".tar .tar.gz .tgz .tar.bz2 .tbz2 .tbz .tar.xz .txz .tar.zst") {
		if strings.HasSuffix(name, ending) {
			return "tar"
		}
	}
	if strings.HasSuffix(name, ".zip") {
		return "zip"
	}
	return ""
}

type member struct {
	name        string // as stored; that of a folder ends in a slash
	mode        fs.FileMode
	hasMode     bool
	size        int64
	link        string // of a symbolic or a hard link
	user, group string
	uid, gid    int // negative if the format has none
	modified    time.Time
	open        func() (io.Reader, error)
}

// each visits the members in order.
func (a Archive) each(ctx context.Context, visit func(member) error) error {
	f, err := hostfs.Open(a.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	count, size := 0, int64(0)
	limited := func(m member) error {
		if count++; count > MaxMembers || m.size < 0 || m.size > MaxSize-size {
			return fmt.Errorf("the archive holds more than %d members, or more than %d GiB", MaxMembers, MaxSize>>30)
		}
		if size += m.size; ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return visit(m)
	}
	switch a.Format {
	case "tar":
		return eachOfTar(f, limited)
	case "zip":
		return a.eachOfZip(f, limited)
	}
	return fmt.Errorf("the archive format '%s' is not supported; give archive_format as tar or zip", a.Format)
}

func decompress(f io.Reader) (io.Reader, error) {
	r := bufio.NewReader(f)
	switch head, _ := r.Peek(6); {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzip.NewReader(r)
	case bytes.HasPrefix(head, []byte("BZh")):
		return bzip2.NewReader(r), nil
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		return xz.NewReader(r)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) // which needs no Close
	}
	return r, nil
}

func eachOfTar(f io.Reader, visit func(member) error) error {
	plain, err := decompress(f)
	if err != nil {
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	for r := tar.NewReader(plain); ; {
		h, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			if _, err = io.Copy(io.Discard, io.LimitReader(plain, 1<<20)); err == nil { // the checksum comes last
				return nil
			}
			return fmt.Errorf("the archive is damaged: %w", err)
		case err != nil:
			return fmt.Errorf("the archive is damaged, or is not a tar: %w", err)
		case h.Typeflag == tar.TypeXGlobalHeader:
			continue
		case h.Typeflag == tar.TypeDir:
			h.Name = strings.TrimRight(h.Name, "/") + "/"
		}
		err = visit(member{name: h.Name, mode: h.FileInfo().Mode(), hasMode: true, size: h.Size, link: h.Linkname, modified: h.ModTime,
			user: h.Uname, group: h.Gname, uid: h.Uid, gid: h.Gid, open: func() (io.Reader, error) { return r, nil }})
		if err != nil {
			return err
		}
	}
}

func (a Archive) eachOfZip(f *os.File, visit func(member) error) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	r, err := zip.NewReader(f, info.Size())
	if err != nil {
		return fmt.Errorf("the archive is damaged, or is not a zip: %w", err)
	}
	for _, file := range r.File {
		m := member{name: file.Name, mode: file.Mode(), hasMode: file.ExternalAttrs>>16 != 0, size: int64(file.UncompressedSize64), uid: -1, gid: -1}
		if m.open = func() (io.Reader, error) { return file.Open() }; file.Flags&1 != 0 {
			m.open = func() (io.Reader, error) { return decrypt(file, a.Password) }
			if _, err := m.open(); err != nil {
				return err
			}
		}
		if m.mode.Type() == fs.ModeSymlink {
			content, err := m.open()
			if err != nil {
				return err
			}
			target, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
			if m.link = string(target); err != nil {
				return err
			}
		}
		if err := visit(m); err != nil {
			return err
		}
	}
	return nil
}
