package extending

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestThePageShowsThisCode(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	names, _ := filepath.Glob("*_test.go") // the pattern is good
	var code strings.Builder
	for _, name := range names {
		code.WriteString(read(name))
	}
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read("../../docs/develop/extending.md"), -1)
	if len(blocks) != len(names)-1 {
		t.Errorf("the page has %d examples, and this package %d", len(blocks), len(names)-1)
	}
	for _, block := range blocks {
		if !strings.Contains(code.String(), block[1]) {
			t.Errorf("no file here has this example of the page:\n%s", block[1])
		}
	}
}
