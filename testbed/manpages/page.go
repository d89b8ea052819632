package main

import (
	"slices"
	"strings"
)

// page is a command's --help, taken apart. Cobra and optparse lay it out alike.
type page struct {
	name, summary          string
	usage, about, examples []string
	lists                  []list
}

// list is a heading with options or commands below it.
type list struct {
	title   string
	entries []entry
}

type entry struct{ label, text string }

func (e entry) isOption() bool { return strings.HasPrefix(e.label, "-") }

// labelColumns is the deepest indent of a label. A line that is deeper continues a text.
const labelColumns = 6

func parse(name, summary, help string) page {
	p := page{name: name, summary: summary}
	hadUsage := false
	for block := range strings.SplitSeq(strings.TrimSpace(help), "\n\n") {
		lines := strings.Split(block, "\n")
		title, isHeading := strings.CutSuffix(lines[0], ":")
		switch {
		case strings.HasPrefix(block, "Usage:"):
			p.usage, hadUsage = strings.Split(strings.TrimSpace(strings.TrimPrefix(block, "Usage:")), "\n"), true
		case title == "Examples":
			p.examples = lines[1:]
		case title == "Aliases":
			p.about = append(p.about, "Its names: "+strings.TrimSpace(lines[1])+".")
		case hadUsage && isHeading:
			p.lists = append(p.lists, list{title, entries(lines[1:])})
		case strings.HasPrefix(block, `Use "`): // cobra's pointer to --help
		default:
			p.about = append(p.about, block)
		}
	}
	return p
}

func entries(lines []string) (all []entry) {
	for _, line := range lines {
		text := strings.TrimLeft(line, " ")
		if last := len(all) - 1; last >= 0 && len(line)-len(text) > labelColumns {
			all[last].text = strings.TrimSpace(all[last].text + " " + text)
			continue
		}
		gap := " "
		if strings.HasPrefix(text, "-") {
			gap = "  "
		}
		label, text, _ := strings.Cut(text, gap)
		all = append(all, entry{label, strings.TrimSpace(text)})
	}
	return all
}

func (p page) entries() (all []entry) {
	for _, l := range p.lists {
		all = append(all, l.entries...)
	}
	return all
}

// commands gives the subcommands that have a page.
func (p page) commands() []entry {
	return slices.DeleteFunc(p.entries(), func(e entry) bool { return e.isOption() || e.label == "help" })
}

// options gives every spelling of every option.
func (p page) options() (names []string) {
	for _, e := range p.entries() {
		for word := range strings.FieldsSeq(e.label) {
			if strings.HasPrefix(word, "-") {
				names = append(names, strings.TrimSuffix(word, ","))
			}
		}
	}
	return names
}
