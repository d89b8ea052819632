package manual

import (
	"bytes"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
)

// textFiles returns the repository's text files by path, with those not yet committed.
func textFiles(t *testing.T) map[string]string {
	t.Helper()
	list := exec.CommandContext(t.Context(), need.Program(t, "git"), "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	list.Dir = need.Repository(t)
	names, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for name := range strings.SplitSeq(string(names), "\x00") {
		if text, err := os.ReadFile(filepath.Join(list.Dir, name)); err == nil && bytes.IndexByte(text, 0) < 0 {
			files[name] = string(text)
		}
	}
	return files
}

func isPage(name string) bool {
	return name == "README.md" || strings.HasPrefix(name, "docs/") && strings.HasSuffix(name, ".md")
}

var (
	code      = regexp.MustCompile("(?ms)^ *```.*?^ *```|`[^`\n]*`")
	link      = regexp.MustCompile(`(?:\]\(|src=")([^)"\s]+)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
	pageName  = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
)

// links returns the files that a page links to, as paths from the repository's root.
func links(name, text string) (targets []string) {
	for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
		if strings.HasPrefix(m[1], "#") {
			targets = append(targets, name+m[1])
		} else if !strings.Contains(m[1], "://") {
			targets = append(targets, path.Join(path.Dir(name), m[1]))
		}
	}
	return targets
}

func hasAnchor(text, anchor string) bool {
	for _, m := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(notAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestEveryLinkAndEveryPageNamedInCodeExists(t *testing.T) {
	files := textFiles(t)
	for name, text := range files {
		targets := pageName.FindAllString(text, -1)
		if isPage(name) {
			targets = append(targets, links(name, text)...)
		}
		for _, target := range targets {
			file, anchor, _ := strings.Cut(target, "#")
			if _, err := os.Stat(filepath.Join(need.Repository(t), file)); err != nil {
				t.Errorf("%s names %s, which does not exist", name, file)
			} else if anchor != "" && !hasAnchor(files[file], anchor) {
				t.Errorf("%s names %s, but that page has no such heading", name, target)
			}
		}
	}
}

func TestEveryPageIsReachedFromTheREADME(t *testing.T) {
	files := textFiles(t)
	reached := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		reached[name] = true
		for _, target := range links(name, files[name]) {
			if file, _, _ := strings.Cut(target, "#"); isPage(file) && !reached[file] {
				visit(file)
			}
		}
	}
	visit("README.md")
	for name := range files {
		if isPage(name) && !reached[name] {
			t.Errorf("no chain of links leads from README.md to %s", name)
		}
	}
}
