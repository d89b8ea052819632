package main

import (
	"fmt"
	"strings"
)

// escape makes a line plain text to roff, with signs that can be pasted into a shell.
func escape(line string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace(line)
}

func (p page) roff() string {
	var b strings.Builder
	verbatim := func(lines []string) {
		b.WriteString(".nf\n")
		for _, line := range lines {
			fmt.Fprintln(&b, escape(strings.TrimPrefix(line, "  ")))
		}
		b.WriteString(".fi\n")
	}
	fmt.Fprintf(&b, ".TH %s 1 \"\" Brine \"Brine manual\"\n.nh\n.ad l\n", strings.ToUpper(p.name))
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", p.name, escape(p.summary))
	verbatim(p.usage)
	b.WriteString(".SH DESCRIPTION\n")
	for i, paragraph := range p.about {
		if i > 0 {
			b.WriteString(".PP\n")
		}
		for line := range strings.SplitSeq(paragraph, "\n") {
			fmt.Fprintln(&b, escape(strings.TrimSpace(line)))
		}
	}
	for _, l := range p.lists {
		fmt.Fprintf(&b, ".SH \"%s\"\n", escape(strings.ToUpper(l.title)))
		for _, e := range l.entries {
			fmt.Fprintf(&b, ".TP\n\\fB%s\\fR\n%s\n", escape(e.label), escape(e.text))
		}
	}
	if len(p.examples) > 0 {
		b.WriteString(".SH EXAMPLES\n")
		verbatim(p.examples)
	}
	b.WriteString(".SH SEE ALSO\n" + strings.Join(p.related(), ",\n") + "\n")
	return b.String()
}

func (p page) related() (pages []string) {
	if p.name != "brine" {
		pages = append(pages, ".BR brine (1)")
	}
	for _, sub := range p.commands() {
		pages = append(pages, fmt.Sprintf(".BR %s-%s (1)", p.name, sub.label))
	}
	return pages
}

// bash completes options after a dash, and otherwise leaves it to the shell.
func (p page) bash() string {
	return fmt.Sprintf(`_%[1]s() {
	[[ $2 != -* ]] || mapfile -t COMPREPLY < <(compgen -W '%[3]s' -- "$2")
}
complete -o default -F _%[1]s %[2]s
`, strings.ReplaceAll(p.name, "-", "_"), p.name, strings.Join(p.options(), " "))
}
