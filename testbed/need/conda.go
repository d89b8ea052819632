package need

import (
	"os"
	"path/filepath"
)

// CondaEnv returns the folder whose bin/ holds the programs from conda-forge, or ""
// if they are not installed. It is $CONDA_ENV, or else ~/.cache/brine-tools.
func CondaEnv() string {
	dir := os.Getenv("CONDA_ENV")
	if home, err := os.UserHomeDir(); dir == "" && err == nil {
		dir = filepath.Join(home, ".cache", "brine-tools")
	}
	if _, err := os.Stat(filepath.Join(dir, "conda-meta")); err != nil {
		return ""
	}
	return dir
}
