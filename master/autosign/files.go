package autosign

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/textfile"
)

const (
	maxFile    = 4 << 20
	stubFolder = "minions_autosign"
)

// byFiles reads the files as they are now. If autoreject_file cannot be used, nothing is accepted.
func (j *Judge) byFiles(request sitewire.SignIn) endpoint.KeyState {
	if endpoint.CheckID(request.ID) != nil {
		return endpoint.Pending
	}
	names := func(pattern string) bool { return matches(pattern, request.ID) }
	switch rejected, usable := j.entries(j.Conf.AutorejectFile); {
	case !usable:
		return endpoint.Pending
	case slices.ContainsFunc(rejected, names):
		return endpoint.Rejected
	}
	signed, _ := j.entries(j.Conf.AutosignFile)
	if j.Conf.AutoAccept || slices.ContainsFunc(signed, names) || j.takeStub(request.ID) || j.knowsGrain(request.Grains) {
		return endpoint.Accepted
	}
	return endpoint.Pending
}

// matches tries a pattern as a glob, and then as a regular expression.
func matches(pattern, id string) bool {
	if glob.Match(pattern, id) {
		return true
	}
	if !strings.ContainsAny(pattern, `.^$*+?{[\|(`) {
		return false
	}
	expression, err := pyre.Compile(pattern, 0)
	if err != nil {
		return false
	}
	found, _ := expression.FullMatch(id)
	return found != nil
}

// takeStub uses up the file that lets an id in once, unless that has expired.
func (j *Judge) takeStub(id string) bool {
	path := filepath.Join(j.Conf.PKIDir, stubFolder, id)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || os.Remove(path) != nil {
		return false
	}
	return j.Conf.AutosignTimeout == 0 || time.Since(info.ModTime()) < time.Duration(j.Conf.AutosignTimeout)*time.Minute
}

// knowsGrain reports whether the file that is named for a grain lists its value.
func (j *Judge) knowsGrain(grains map[string]string) bool {
	if j.Conf.AutosignGrainsDir == "" || len(grains) == 0 {
		return false
	}
	files, _ := os.ReadDir(j.Conf.AutosignGrainsDir) // a missing folder lists nothing
	return slices.ContainsFunc(files, func(file os.DirEntry) bool {
		shown, ok := grains[file.Name()]
		if !ok {
			return false
		}
		values, _ := j.entries(filepath.Join(j.Conf.AutosignGrainsDir, file.Name()))
		return slices.Contains(values, shown)
	})
}

// entries gives a file's lines without comments and blanks. A missing file has none.
func (j *Judge) entries(path string) (lines []string, usable bool) {
	text, err := j.read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		if last, _ := j.faults.Swap(path, err.Error()); last != err.Error() {
			j.Log.Warn("new keys wait in salt-key, since a file that decides on them cannot be used", "error", err)
		}
		return nil, false
	}
	j.faults.Delete(path)
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines, true
}

func (j *Judge) read(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || info.Size() > maxFile:
		return "", fmt.Errorf("%s is not a plain file of at most %d MiB", path, maxFile>>20)
	case info.Mode()&0o002 != 0, info.Mode()&0o020 != 0 && !j.Conf.PermissivePKIAccess:
		return "", fmt.Errorf("others may write to %s; run chmod go-w on it", path)
	}
	data, err := os.ReadFile(path)
	return textfile.Clean(data), err
}
