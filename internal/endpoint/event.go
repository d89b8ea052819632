package endpoint

import (
	"slices"
	"strings"
	"unicode"
)

// Limits on an event, in bytes. That on its data is Salt's default max_event_size.
const (
	MaxTag   = 1 << 10
	MaxEvent = 1 << 20
)

// MayFire reports whether a node may use a tag. Tags of the masters are
// closed to it, and where a tag names a node it must name this one.
func MayFire(id, tag string) bool {
	if tag == "" || len(tag) > MaxTag || strings.ContainsFunc(tag, unicode.IsControl) || ValidJID(tag) {
		return false
	}
	parts := strings.Split(tag, "/")
	part := func(i int) string {
		if i < len(parts) {
			return parts[i]
		}
		return ""
	}
	switch part(0) + "/" + part(1) {
	case "salt/job":
		return slices.Contains([]string{"prog", "start", "sub"}, part(3)) && part(4) == id && !mimicsJobEvent(tag)
	case "salt/state_result":
		return part(3) == id // after the job's id
	case "salt/minion", "salt/beacon", "minion/refresh":
		return part(2) == id
	case "salt/auth", "salt/key", "salt/run", "salt/wheel", "salt/cluster", "salt/cloud", "salt/presence",
		"salt/batch", "salt/syndic", "salt/fileserver", "salt/stats", "salt/reactors", "salt/event":
		return false
	}
	return part(0) != "brine"
}

// mimicsJobEvent reports whether a tag would match salt/job/*/ret/* or
// salt/job/*/new, as it can since * matches slashes too.
func mimicsJobEvent(tag string) bool {
	return strings.Contains(tag, "/ret/") || strings.HasSuffix(tag, "/new")
}
