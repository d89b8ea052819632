// Package linefile reads and replaces the small config files that hold a setting on each line.
package linefile

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
)

// Split cuts a text into lines, without their ends.
func Split(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// Join ends each line.
func Join(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// Read returns a file's lines. A missing file has none.
func Read(path string) ([]string, error) {
	text, err := hostfs.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return Split(text), err
}

// Write replaces a file in one step. It makes the file's folder if there is none.
func Write(path string, lines []string) error {
	if err := hostfs.MkdirAll(filepath.Dir(path), hostfs.Perms{Mode: "0755"}); err != nil {
		return err
	}
	return hostfs.Write(path, strings.NewReader(Join(lines)), hostfs.Perms{Umask: "0022"})
}

// Put puts a line in place of the first that matches, or else at the end, and
// drops the other matches. An empty line drops them all.
func Put(lines []string, matches func(string) bool, line string) (edited []string) {
	for _, old := range lines {
		if !matches(old) {
			edited = append(edited, old)
		} else if line != "" {
			edited, line = append(edited, line), ""
		}
	}
	if line != "" {
		edited = append(edited, line)
	}
	return edited
}

// Set does [Put] to a file.
func Set(path string, matches func(string) bool, line string) error {
	lines, err := Read(path)
	if err != nil {
		return err
	}
	return Write(path, Put(lines, matches, line))
}
