package optparse

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// Saltfile returns the options that a Saltfile gives a tool, and the file's name.
// Without a name, it looks where Salt does, and may find none.
func Saltfile(name, tool string) (options *value.Map, found string, err error) {
	if name = cmp.Or(name, os.Getenv("SALT_SALTFILE"), findSaltfile()); name == "" {
		return nil, "", nil
	}
	data, err := readYAML(name)
	if err != nil {
		return nil, name, fmt.Errorf("read the Saltfile %s: %w", name, err)
	}
	return data.Map(tool), name, nil
}

func findSaltfile() string {
	home, _ := os.UserHomeDir()
	for _, name := range []string{"Saltfile", filepath.Join(home, ".salt", "Saltfile")} {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			return name
		}
	}
	return ""
}

func readYAML(name string) (*value.Map, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, yaml.MaxBytes+1))
	if err != nil {
		return nil, err
	}
	data, err := yaml.Load(textfile.Clean(text))
	m, ok := data.(*value.Map)
	if err == nil && !ok && data != nil {
		err = errors.New("it is not a map from each tool to its options")
	}
	return m, err
}
