package hostfs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Rewrite replaces the text of a file that exists. With a suffix, the old text
// stays beside the file, under its name and that suffix.
func Rewrite(path, text, suffix string) error {
	if err := Vet(path); err != nil {
		return err
	}
	if suffix != "" {
		file := Real(path)
		if err := Copy(file, file+suffix, Perms{}); err != nil {
			return err
		}
	}
	return WriteText(path, text)
}

// Backups is the folder that holds older versions of files, named as by Salt.
type Backups string

// Backup is one older version.
type Backup struct {
	Path  string
	Taken time.Time
}

// Salt's stamp has an underscore where this has a point.
const backupStamp = "_Mon_Jan_02_15:04:05.000000_2006"

// Add keeps a file as it is now.
func (b Backups) Add(path string) error {
	copied := filepath.Join(string(b), path) + strings.Replace(time.Now().Format(backupStamp), ".", "_", 1)
	if err := MkdirAll(filepath.Dir(copied), Perms{Mode: "0700"}); err != nil {
		return err
	}
	return Copy(Real(path), copied, Perms{})
}

// Of lists the versions of a file, the newest first.
func (b Backups) Of(path string) (found []Backup) {
	dir, name := filepath.Split(filepath.Join(string(b), path))
	entries, _ := os.ReadDir(dir)
	point := strings.Index(backupStamp, ".")
	for _, entry := range entries {
		stamp, ok := strings.CutPrefix(entry.Name(), name)
		if !ok || len(stamp) != len(backupStamp) {
			continue
		}
		if taken, err := time.ParseInLocation(backupStamp, stamp[:point]+"."+stamp[point+1:], time.Local); err == nil {
			found = append(found, Backup{dir + entry.Name(), taken})
		}
	}
	slices.SortFunc(found, func(x, y Backup) int { return y.Taken.Compare(x.Taken) })
	return found
}
