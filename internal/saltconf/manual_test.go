package saltconf

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/configuration.md")

const (
	manual = "../../docs/configuration.md"
	marker = "<!-- The rest is generated: go test ./internal/saltconf -run Manual -update -->\n"
)

func tables() string {
	var b strings.Builder
	quoted := regexp.MustCompile(`(^|\s)'(\S+?)'`)
	b.WriteString("\n## Honoured options\n\n| Option | Default | Meaning |\n| --- | --- | --- |\n")
	for o := range options(&Master{}) {
		fallback := strings.NewReplacer("ROLE", "master", "|", `\|`, `"`, "").Replace(o.tag.Get("default"))
		if fallback == "null" {
			fallback = ""
		} else if fallback != "" {
			fallback = "`" + fallback + "`"
		}
		help := quoted.ReplaceAllString(o.tag.Get("help"), "$1`$2`")
		if valid := strings.Fields(o.tag.Get("oneof")); len(valid) > 0 {
			help += " One of `" + strings.Join(valid, "`, `") + "`."
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s |\n", o.name(), fallback, help)
	}
	b.WriteString("\n## Blocking options\n\nEach is refused unless it is empty, false, or has the value shown.\n\n")
	b.WriteString("| Options | Why, and what to do |\n| --- | --- |\n")
	for _, g := range blocking {
		fmt.Fprintf(&b, "| `%s` | %s |\n", strings.ReplaceAll(strings.Join(strings.Fields(g.options), "`, `"), "=", ": "), g.why)
	}
	b.WriteString("\n## Harmless options\n\n| Options | Why they change nothing |\n| --- | --- |\n")
	for _, g := range harmless {
		names := strings.Fields(regexp.MustCompile(`=\S*`).ReplaceAllString(g.options, ""))
		fmt.Fprintf(&b, "| `%s` | %s |\n", strings.Join(names, "`, `"), g.why)
	}
	return b.String()
}

func TestManualIsCurrent(t *testing.T) {
	page, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	prose, generated, _ := strings.Cut(string(page), marker)
	if *update {
		if err := os.WriteFile(manual, []byte(prose+marker+tables()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if generated != tables() {
		t.Error("docs/configuration.md is stale; run: go test ./internal/saltconf -run Manual -update")
	}
}

func TestEachOptionIsDeclaredOnce(t *testing.T) {
	count := len(strings.Fields(unlisted))
	for o := range options(&Master{}) {
		if count++; o.tag.Get("help") == "" {
			t.Errorf("%s has no help", o.name())
		}
	}
	for _, groups := range [][]group{blocking, harmless} {
		for _, g := range groups {
			count += len(strings.Fields(g.options))
		}
	}
	want(t, "declarations", count, len(knownOptions()))
}
