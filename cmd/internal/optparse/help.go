package optparse

import (
	"fmt"
	"strings"
)

const (
	helpWidth  = 80
	helpColumn = 30 // where the text about an option begins
)

// Help describes the tool and its options.
func (p *Parser) Help() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Usage: %s %s\n\n%s\n\nExamples:\n%s\n", p.Name, p.Usage, p.About, p.Example)
	var refused []string
	section := ""
	for _, o := range p.options {
		if o.refused {
			refused = append(refused, o.names...)
			continue
		}
		if o.section != section {
			section = o.section
			fmt.Fprintf(&b, "\n%s:\n", section)
		}
		label := "  " + strings.TrimSpace(strings.Join(o.names, ", ")+" "+o.meta)
		if len(label) > helpColumn-2 {
			b.WriteString(label + "\n")
			label = ""
		}
		wrap(&b, label, helpColumn, o.help)
	}
	if len(refused) > 0 {
		b.WriteString("\nSalt's options that Brine lacks (give one, to be told what to do instead):\n")
		wrap(&b, "", 2, strings.Join(refused, ", "))
	}
	return b.String()
}

// wrap writes a label, and a text in lines that begin at a column.
func wrap(b *strings.Builder, label string, column int, text string) {
	line := fmt.Sprintf("%-*s", column-1, label)
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > helpWidth {
			b.WriteString(line + "\n")
			line = strings.Repeat(" ", column-1)
		}
		line += " " + word
	}
	b.WriteString(line + "\n")
}
