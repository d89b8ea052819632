package saltconf

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/manual"
)

func masterTables() string {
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
	b.WriteString("\n## Blocking options\n\n" + blockingTable(blocking) + "\n## Harmless options\n\n" + harmlessTable(harmless))
	return b.String()
}

func minionTables() string {
	var names []string
	for name, e := range minionCatalogue().all() {
		if e.class == honoured && !strings.HasPrefix(name, "__") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return "\n## Honoured options\n\nThey mean what they mean to Salt.\n\n`" + strings.Join(names, "`, `") + "`\n" +
		"\n## Blocking options\n\n" + blockingTable(minionBlocking) +
		"\n## Options that block only the agent\n\n" + blockingTable(agentBlocking) +
		"\n## Harmless options\n\n" + harmlessTable(minionHarmless)
}

func blockingTable(groups []group) string {
	var b strings.Builder
	values := strings.NewReplacer("=|", ": ", "={}", "", `=""`, "", "=", ": ", "|", "` or `")
	b.WriteString("Each is refused unless it is empty, false, or has the value shown.\n\n| Options | Why, and what to do |\n| --- | --- |\n")
	for _, g := range groups {
		fmt.Fprintf(&b, "| `%s` | %s |\n", values.Replace(strings.Join(strings.Fields(g.options), "`, `")), g.why)
	}
	return b.String()
}

func harmlessTable(groups []group) string {
	var b strings.Builder
	b.WriteString("| Options | Why they change nothing |\n| --- | --- |\n")
	for _, g := range groups {
		names := strings.Fields(regexp.MustCompile(`=\S*`).ReplaceAllString(g.options, ""))
		fmt.Fprintf(&b, "| `%s` | %s |\n", strings.Join(names, "`, `"), g.why)
	}
	return b.String()
}

func TestReferenceOfOptions(t *testing.T) {
	manual.Generated(t, "configuration.md", masterTables())
	manual.Generated(t, "minion-options.md", minionTables())
}

func TestEachOptionIsDeclaredOnce(t *testing.T) {
	for o := range options(&Master{}) {
		if o.tag.Get("help") == "" {
			t.Errorf("%s has no help", o.name())
		}
	}
	for _, c := range []catalogue{masterCatalogue(), minionCatalogue()} {
		seen := map[string]bool{}
		for name := range c.all() {
			if seen[name] {
				t.Errorf("%T has %s twice", c.fields, name)
			}
			seen[name] = true
		}
	}
}
