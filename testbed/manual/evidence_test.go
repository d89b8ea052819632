package manual

import (
	"path"
	"regexp"
	"strings"
	"testing"
)

// evidence matches `FOLDER.TestName`, and a transcript's case as `FILE.cases:NAME`.
var evidence = regexp.MustCompile("`([\\w/]+)\\.(Test\\w+|cases:[\\w-]+)`")

func TestEveryTestThatAPageNamesExists(t *testing.T) {
	files, exists := textFiles(t), map[string]bool{}
	declared := regexp.MustCompile(`(?m)^(?:func (Test\w+)\(|=== (\S+))`)
	for name, text := range files {
		for _, m := range declared.FindAllStringSubmatch(text, -1) {
			if transcript, ok := strings.CutPrefix(name, "testbed/conform/testdata/"); ok {
				exists[transcript+":"+m[2]] = true
			} else {
				exists[path.Dir(name)+"."+m[1]] = true
			}
		}
	}
	named := 0
	for name, text := range files {
		if !isPage(name) {
			continue
		}
		for _, m := range evidence.FindAllStringSubmatch(text, -1) {
			if named++; !exists[m[1]+"."+m[2]] {
				t.Errorf("%s names %s, which does not exist", name, m[0])
			}
		}
	}
	if named == 0 {
		t.Error("no page names a test")
	}
}
