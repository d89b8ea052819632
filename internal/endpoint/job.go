package endpoint

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

// Job is what a node is asked to run.
type Job struct {
	JID string `cbor:"1,keyasint"`
	// Fun names a function, or several with commas between.
	Fun string `cbor:"2,keyasint"`
	// Args is Salt's argument list, with keywords as a last map marked
	// __kwarg__. For several functions it is a list of such lists.
	Args value.Packed `cbor:"3,keyasint,omitempty"`
	User string       `cbor:"4,keyasint,omitempty"`
	// Options is a map of Salt's other publish fields: ret, ret_config,
	// ret_kwargs, metadata, module_executors and executor_opts.
	Options value.Packed `cbor:"5,keyasint,omitempty"`
}

// Result is what a node reports when a job ends.
type Result struct {
	JID    string       `cbor:"1,keyasint,omitempty"`
	Return value.Packed `cbor:"2,keyasint,omitempty"`
	// Retcode is the highest of the functions' codes, and Success holds if all
	// of them succeeded.
	Retcode int    `cbor:"3,keyasint,omitempty"`
	Success bool   `cbor:"4,keyasint,omitempty"`
	Out     string `cbor:"5,keyasint,omitempty"` // the outputter that the function prefers

	// Fun and Args are set only for a run that the node began itself.
	Fun  string       `cbor:"6,keyasint,omitempty"`
	Args value.Packed `cbor:"7,keyasint,omitempty"`
	// Schedule names the node's scheduled job that began it, if one did.
	Schedule string `cbor:"8,keyasint,omitempty"`
}

// MaxID is the longest id of a node, in bytes.
const MaxID = 255

// CheckID refuses an id that could not safely name a file or be printed.
func CheckID(id string) error {
	odd := func(r rune) bool { return r == '/' || r == '\\' || !unicode.IsPrint(r) }
	if id == "" || id == "." || id == ".." || len(id) > MaxID || !utf8.ValidString(id) || strings.ContainsFunc(id, odd) {
		return fmt.Errorf("%.80q is not a node id: use 1 to %d bytes of printable text without slashes", id, MaxID)
	}
	return nil
}

// ValidJID reports whether jid has the form of a job id: 20 digits.
func ValidJID(jid string) bool {
	return len(jid) == 20 && !strings.ContainsFunc(jid, func(r rune) bool { return r < '0' || r > '9' })
}
