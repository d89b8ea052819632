// Package manual keeps README.md and docs/ true.
//
// A package that declares things, such as commands or routes, lists them in a
// reference page from a test that calls [Generated]; `make docs` rewrites all of
// those. The tests here check every link, and run the commands in the guides.
package manual

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
)

var update = flag.Bool("update-docs", false, "rewrite the generated parts of docs/")

const marker = "<!-- The rest of this page is made from the code, by `make docs`. -->\n"

// Generated fails unless a page in docs/reference, after its marker, is that
// text. Name the test TestReferenceOf…, which is what `make docs` runs.
func Generated(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(need.Repository(t), "docs", "reference", name)
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	written, generated, marked := strings.Cut(string(page), marker)
	switch {
	case !marked:
		t.Fatalf("%s lacks the line %q", path, marker)
	case generated == text:
	case *update:
		if err := os.WriteFile(path, []byte(written+marker+text), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s is stale: run `make docs`", path)
	}
}

// Heading makes a heading of a level, with a blank line before it.
func Heading(level int, title string) string {
	return "\n" + strings.Repeat("#", level) + " " + title + "\n"
}

// Table makes the head of a table, with a blank line before it.
func Table(columns ...string) string {
	return "\n" + Row(columns...) + "|" + strings.Repeat(" --- |", len(columns)) + "\n"
}

// Row makes a row of a table.
func Row(cells ...string) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString("| " + strings.NewReplacer("|", `\|`, "\n", " ").Replace(cell) + " ")
	}
	return strings.ReplaceAll(b.String()+"|\n", "|  |", "| |")
}

// Code sets each word as code, with commas between.
func Code(words ...string) string {
	if len(words) == 0 {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

var codeOrMarkup = regexp.MustCompile("`[^`]*`|[*<]|__")

// Prose keeps Markdown from taking a help text's stars and brackets for its own.
func Prose(text string) string {
	return codeOrMarkup.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '`' {
			return found
		}
		return `\` + strings.Join(strings.Split(found, ""), `\`)
	})
}
