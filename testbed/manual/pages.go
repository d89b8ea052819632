package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
)

// Page is README.md, or a page in docs/.
type Page struct {
	Path   string // from the repository's root
	Text   string
	Blocks []Block
}

// Block is a fenced block of code.
type Block struct {
	Place          string // its page and line
	Language, Text string
	// Marks are the comments on the lines just above it: <!-- file: a.yaml --> gives Marks["file"].
	Marks map[string]string
}

// Pages reads the whole manual.
func Pages(t *testing.T) (pages []Page) {
	t.Helper()
	root, names := os.DirFS(need.Repository(t)), []string{"README.md"}
	err := fs.WalkDir(root, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		text, err := fs.ReadFile(root, name)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, Page{name, string(text), blocks(name, string(text))})
	}
	return pages
}

var (
	markedBlock = regexp.MustCompile("(?m)^((?:<!-- .* -->\n)*)```(\\w*)\n((?s).*?)^```\n")
	mark        = regexp.MustCompile(`<!-- ([a-z ]+): (.*) -->`)
)

func blocks(name, text string) (found []Block) {
	for _, at := range markedBlock.FindAllStringSubmatchIndex(text, -1) {
		block := Block{
			Place:    fmt.Sprintf("%s:%d", name, 1+strings.Count(text[:at[4]], "\n")),
			Language: text[at[4]:at[5]], Text: text[at[6]:at[7]], Marks: map[string]string{},
		}
		for _, m := range mark.FindAllStringSubmatch(text[at[2]:at[3]], -1) {
			block.Marks[m[1]] = m[2]
		}
		found = append(found, block)
	}
	return found
}
