package archive

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"github.com/brinemesh/brine/internal/tree"
)

// The parts of an archive that is published.
const (
	States = "states"
	Pillar = "pillar"
)

// Folder is one part to send.
type Folder struct {
	Dir string
	// Known are the contents that the reader has, which are only named.
	Known map[tree.Sum]bool
}

// Write sends folders, by the name of their part, as a gzipped archive. It
// leaves out what Git, Mercurial and Subversion keep there. After an error the
// archive has no end marker, so that no reader takes it for whole.
func Write(w io.Writer, folders map[string]Folder) error {
	packed, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	files := tar.NewWriter(packed)
	for _, part := range sortedKeys(folders) {
		if err := writeFolder(files, part, folders[part]); err != nil {
			return err
		}
	}
	if err := files.Close(); err != nil {
		return err
	}
	return packed.Close()
}

func writeFolder(files *tar.Writer, part string, folder Folder) error {
	root, err := filepath.EvalSymlinks(folder.Dir)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		rel, err := filepath.Rel(root, name)
		switch base := filepath.Base(rel); {
		case err != nil:
			return err
		case rel == "." && !entry.IsDir():
			return fmt.Errorf("%s is not a folder", folder.Dir)
		case base != ".git" && base != ".hg" && base != ".svn":
			return writeEntry(files, path.Join(part, filepath.ToSlash(rel)), name, entry, folder.Known)
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}

func writeEntry(files *tar.Writer, as, name string, entry fs.DirEntry, known map[tree.Sum]bool) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return fmt.Errorf("%s is not a file, folder or link: move it out of the folder", name)
	}
	var target string
	if info.Mode()&fs.ModeSymlink != 0 {
		if target, err = os.Readlink(name); err != nil {
			return err
		}
	}
	full, err := tar.FileInfoHeader(info, filepath.ToSlash(target))
	if err != nil {
		return err
	}
	header := &tar.Header{Typeflag: full.Typeflag, Name: as, Linkname: full.Linkname, Size: full.Size, Mode: full.Mode}
	if !info.Mode().IsRegular() {
		return files.WriteHeader(header)
	}
	return writeFile(files, header, name, info, known)
}

func writeFile(files *tar.Writer, header *tar.Header, name string, info fs.FileInfo, known map[tree.Sum]bool) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	if len(known) > 0 {
		hash := sha256.New()
		if _, err := io.Copy(hash, io.NewSectionReader(f, 0, info.Size())); err != nil {
			return err
		}
		if sum := hash.Sum(nil); known[tree.Sum(sum)] {
			header.Size, header.PAXRecords = 0, map[string]string{sumRecord: hex.EncodeToString(sum)}
		}
	}
	if err := files.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.Copy(files, io.LimitReader(f, header.Size)); err != nil {
		return err
	}
	if after, err := f.Stat(); err != nil || after.Size() != info.Size() || !after.ModTime().Equal(info.ModTime()) {
		return fmt.Errorf("%s changed while it was read: try again", name)
	}
	return nil
}
