package conftree

import (
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lazy"
)

// Delta is a line that is added, removed, or on the way to one that is.
type Delta struct {
	Sign     byte // '+', '-' or ' '
	Line     string
	Children []Delta
}

// ordered matches the sections in which the order of lines has a meaning.
var ordered = lazy.Regexp(`^(?:ip|ipv6|mac) access-list `)

// Compare lists what differs between two configurations. The order of lines counts only within an access list.
func Compare(from, to *Node) []Delta {
	var deltas []Delta
	had, wanted := from.index(), to.index()
	for _, old := range from.Children {
		if wanted[key(old.Line)] == nil {
			deltas = append(deltas, whole('-', old))
		}
	}
	for _, child := range to.Children {
		k := key(child.Line)
		old, next := had[k], wanted[k]
		delete(wanted, k)
		switch {
		case next == nil: // seen before
		case old == nil:
			deltas = append(deltas, whole('+', next))
		case ordered().MatchString(k) && reordered(old, next):
			deltas = append(deltas, whole('-', old), whole('+', next))
		default:
			if inner := Compare(old, next); len(inner) > 0 {
				deltas = append(deltas, Delta{' ', child.Line, inner})
			}
		}
	}
	return deltas
}

// reordered says that removing lines and appending others cannot turn one list into the other.
func reordered(from, to *Node) bool {
	wanted, i := to.index(), 0
	for _, old := range from.Children {
		if wanted[key(old.Line)] == nil {
			continue
		}
		if i == len(to.Children) || key(to.Children[i].Line) != key(old.Line) {
			return !numbered().MatchString(old.Line)
		}
		i++
	}
	return false
}

var numbered = lazy.Regexp(`^(?:seq(?:uence)? )?\d`)

func whole(sign byte, n *Node) Delta {
	d := Delta{Sign: sign, Line: n.Line}
	for _, child := range n.Children {
		d.Children = append(d.Children, whole(sign, child))
	}
	return d
}

// offByDefault matches settings that are in force only where a configuration shows them.
var offByDefault = lazy.Regexp(`^(?:shutdown|description|interface|router|vrf|vlan|route-map|access-list|username|banner|network|redistribute|` +
	`neighbor \S+$|neighbor \S+ (?:remote-as|description|shutdown|password|route-map|prefix-list)|ntp (?:server|peer)|logging host|` +
	`snmp-server (?:community|host|user|location|contact)|(?:ip|ipv6) (?:route|address|prefix-list|access-list|name-server|helper-address))(?: |$)`)

// Merge foresees what typing a change would do to a configuration. It cannot
// know a device's abbreviations and defaults, so it may list a line that turns
// out to change nothing. unshown, if set, matches settings that may be in force without a line.
func Merge(running, change *Node, unshown *regexp.Regexp) []Delta {
	var deltas []Delta
	has := running.index()
	for _, child := range change.Children {
		k := key(child.Line)
		if old := has[k]; old != nil {
			if inner := Merge(old, child, unshown); len(inner) > 0 {
				deltas = append(deltas, Delta{' ', child.Line, inner})
			}
			continue
		}
		setting, negated := strings.CutPrefix(k, "no ")
		if !negated {
			deltas = append(deltas, whole('+', child))
			continue
		}
		before := len(deltas)
		for _, old := range running.Children {
			if k := key(old.Line); has[k] != nil && covers(setting, k) {
				deltas = append(deltas, whole('-', old))
				delete(has, k)
			}
		}
		if len(deltas) == before && (!absent(setting, running) || unshown != nil && unshown.MatchString(setting)) {
			deltas = append(deltas, whole('+', child))
		}
	}
	return deltas
}

// covers says that `no setting` removes a line.
func covers(setting, line string) bool {
	rest, ok := strings.CutPrefix(line, setting)
	return ok && (rest == "" || rest[0] == ' ')
}

// absent says that a setting which matches no line of a section is surely not in
// force. A device may spell it otherwise, so no line may be of its kind unless
// the setting is a route. At the top, it may belong to a section that is not indented.
func absent(setting string, section *Node) bool {
	kind := offByDefault().FindString(setting)
	if kind == "" {
		return false
	}
	similar := func(n *Node) bool { return strings.HasPrefix(n.Line+" ", kind) }
	if section.Line == "" && slices.ContainsFunc(section.Children, func(n *Node) bool { return n.contains(similar) }) {
		return false
	}
	if words := strings.Fields(setting); len(words) > 2 && words[1] == "route" {
		address, _, _ := strings.Cut(words[2], "/")
		similar = func(n *Node) bool { return strings.HasPrefix(n.Line, kind) && strings.Contains(n.Line, " "+address) }
	}
	return !slices.ContainsFunc(section.Children, similar)
}

func (n *Node) contains(match func(*Node) bool) bool {
	return slices.ContainsFunc(n.Children, func(child *Node) bool { return match(child) || child.contains(match) })
}

// Format writes deltas as a diff.
func Format(deltas []Delta) string {
	var lines []string
	var add func([]Delta, string)
	add = func(deltas []Delta, indent string) {
		for _, d := range deltas {
			for line := range strings.SplitSeq(d.Line, "\n") {
				lines = append(lines, string(d.Sign)+indent+line)
			}
			add(d.Children, indent+" ")
		}
	}
	add(deltas, "")
	return strings.Join(lines, "\n")
}
