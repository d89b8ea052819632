// Package conftree reads and compares configurations whose sections are marked
// by indentation, as on FRR, IOS, NX-OS and EOS. Start at [Parse].
package conftree

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lazy"
)

const maxDepth = 16

// Node is a line and those indented below it. The root has no line.
type Node struct {
	// Line has no indentation. A banner's text follows on further lines.
	Line     string
	Children []*Node
	// Exits counts the lines such as `exit` that followed it. They give the
	// sections of text that is not indented.
	Exits int
}

var (
	closer = lazy.Regexp(`^exit(?:-[\w-]+)?$`)
	// framing matches the lines around a configuration that are no part of it.
	framing = lazy.Regexp(`^(?:[!#]|Building configuration|Current configuration|Using \d+ out of|frr version |conf(?:ig(?:ure)?)?(?: t\w*)?$)`)
	banner  = lazy.Regexp(`^(banner (?:motd|login|exec|incoming|slip-ppp|prompt-timeout|config-save))(?: +(\^C|[^\w\s]|[A-Z])(.*))?$`)
)

// Parse reads a configuration, or a change to one. It leaves out comments.
func Parse(text string) (*Node, error) {
	type level struct {
		indent int
		node   *Node
	}
	root := &Node{}
	open := []level{{-1, root}}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\x03", "^C").Replace(strings.TrimPrefix(text, "\ufeff")), "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.Trim(lines[i], " \t")
		last := open[len(open)-1].node
		switch {
		case line == "" || framing().MatchString(line):
			continue
		case line == "end":
			last.Exits, open = maxDepth, open[:1]
			continue
		case closer().MatchString(line):
			last.Exits++
			continue
		}
		indent := len(lines[i]) - len(strings.TrimLeft(lines[i], " \t"))
		for open[len(open)-1].indent >= indent {
			open = open[:len(open)-1]
		}
		if len(open) > maxDepth {
			return nil, fmt.Errorf("line %d is indented more than %d levels deep", i+1, maxDepth)
		}
		if m := banner().FindStringSubmatch(line); m != nil {
			text, used, ok := bannerText(m, lines[i+1:])
			if !ok {
				return nil, fmt.Errorf("the banner on line %d has no end", i+1)
			}
			line, i = text, i+used
		}
		node, parent := &Node{Line: line}, open[len(open)-1].node
		parent.Children = append(parent.Children, node)
		open = append(open, level{indent, node})
	}
	return root, nil
}

// bannerText joins a banner's lines, and says how many of rest it took. The text
// ends at the header's delimiter, or without one at a line EOF. It gets a
// delimiter that can be typed and depends on the text alone, so that equal banners compare equal.
func bannerText(header, rest []string) (text string, used int, ok bool) {
	name, delimiter, first := header[1], header[2], header[3]
	if delimiter == "" {
		end := slices.IndexFunc(rest, func(line string) bool { return strings.TrimSpace(line) == "EOF" })
		return strings.Join(slices.Concat([]string{name}, rest[:max(end, 0)], []string{"EOF"}), "\n"), end + 1, end >= 0
	}
	if !strings.Contains(first, delimiter) {
		used = 1 + slices.IndexFunc(rest, func(line string) bool { return strings.Contains(line, delimiter) })
	}
	// What follows the delimiter is dropped, since a device might take it for a command.
	body, _, ok := strings.Cut(strings.Join(append([]string{first}, rest[:used]...), "\n"), delimiter)
	for _, free := range strings.Split("^#@~$&*+=|%", "") {
		if !strings.Contains(body, free) {
			return name + " " + free + body + free, used, ok
		}
	}
	return name + " " + delimiter + body + delimiter, used, ok && len(delimiter) == 1
}

// Walk calls visit for each node below n, in the order of the text, until it fails.
func (n *Node) Walk(visit func(*Node) error) error {
	for _, child := range n.Children {
		if err := visit(child); err != nil {
			return err
		}
		if err := child.Walk(visit); err != nil {
			return err
		}
	}
	return nil
}

// key is what two lines share if they mean the same.
func key(line string) string {
	if strings.Contains(line, "  ") && !strings.Contains(line, "\n") {
		return strings.Join(strings.Fields(line), " ")
	}
	return line
}

// index has n's children by key. A section that is opened twice counts as one.
func (n *Node) index() map[string]*Node {
	index := make(map[string]*Node, len(n.Children))
	for _, child := range n.Children {
		k := key(child.Line)
		if index[k] == nil {
			index[k] = &Node{Line: child.Line}
		}
		index[k].Children = append(index[k].Children, child.Children...)
	}
	return index
}
