package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Which finds a program in PATH or in the system's usual folders. It returns
// "" if there is none.
func Which(name string) string {
	if hasFolder(name) {
		path, _ := exec.LookPath(name)
		return path
	}
	if path := whichIn(os.Getenv("PATH"), name); path != "" {
		return path
	}
	return whichIn("/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin", name)
}

func hasFolder(name string) bool { return strings.ContainsAny(name, "/"+string(filepath.Separator)) }

func whichIn(searchPath, name string) string {
	for _, dir := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}
