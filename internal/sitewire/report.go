package sitewire

import (
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/squeeze"
	"github.com/brinemesh/brine/internal/value"
)

// ReportStream names a stream on which the relay sends [Batch] messages, and
// gets an [Ack] once they are committed. It uses one for new reports and one for
// its backlog, so that neither waits for the other.
const ReportStream = "site/reports"

// Batch is a run of reports with consecutive numbers.
type Batch struct {
	Incarnation string   `cbor:"1,keyasint"`
	First       uint64   `cbor:"2,keyasint"` // the number of Reports[0]
	Reports     []Report `cbor:"3,keyasint"`
	Order       uint64   `cbor:"4,keyasint"` // the last order on the relay's disk
}

// Size is about how many bytes a batch holds.
func (b Batch) Size() (n int) {
	for _, r := range b.Reports {
		if n += 64 + len(r.Node) + len(r.Reason); r.Result != nil {
			n += len(r.Result.Return.Data) + len(r.Result.Args.Data)
		}
		if r.Run != nil {
			n += 256 + len(r.Run.Args) + len(r.Run.Tag)
		}
		if r.Event != nil {
			n += len(r.Event.Tag) + len(r.Event.Data)
		}
	}
	return n
}

// Ack says how many of the stream's oldest unanswered batches are committed.
type Ack struct {
	Batches int `cbor:"1,keyasint"`
}

// Report is one thing that happened at a node: a change in a target's State,
// with a Result if it returned; a Result with no JID, for a run that the node
// began; or an Event.
type Report struct {
	Node   string  `cbor:"1,keyasint,omitempty"`
	Time   Time    `cbor:"2,keyasint,omitempty"`
	JID    string  `cbor:"3,keyasint,omitempty"`
	State  State   `cbor:"4,keyasint,omitempty"`
	Reason string  `cbor:"5,keyasint,omitempty"` // why it ended without a result
	Result *Result `cbor:"6,keyasint,omitempty"`
	Event  *Event  `cbor:"7,keyasint,omitempty"`
	Run    *Run    `cbor:"8,keyasint,omitempty"`
}

// Event is an event that a node fired.
type Event struct {
	Tag  string       `cbor:"1,keyasint"`
	Data value.Packed `cbor:"2,keyasint,omitempty"`
}

// Result is a node's result, ready to be stored.
type Result struct {
	Return   Body   `cbor:"1,keyasint"`
	Retcode  int    `cbor:"2,keyasint,omitempty"`
	Success  bool   `cbor:"3,keyasint,omitempty"`
	Out      string `cbor:"4,keyasint,omitempty"`
	Fun      string `cbor:"5,keyasint,omitempty"` // for a run that the node began
	Args     Body   `cbor:"6,keyasint,omitzero"`
	Schedule string `cbor:"7,keyasint,omitempty"`
}

// ReportOf turns a node's result into its report.
func ReportOf(id string, r endpoint.Result) Report {
	report := Report{Node: id, JID: r.JID, State: Failed}
	if r.Success && r.Retcode == 0 {
		report.State = Succeeded
	}
	report.Result = &Result{Return: BodyOf(r.Return), Retcode: r.Retcode, Success: r.Success, Out: r.Out}
	if r.JID == "" {
		report.Result.Fun, report.Result.Args, report.Result.Schedule = r.Fun, BodyOf(r.Args), r.Schedule
	}
	return report
}

// MaxBody is the largest result, and the largest arguments of a job, in bytes.
const MaxBody = 16 << 20

// Body is a packed value that is compressed once, where it enters the system,
// and stays so in the spool, on the link and in the masters' store.
type Body struct {
	Data []byte `cbor:"1,keyasint,omitempty"`
	Zstd bool   `cbor:"2,keyasint,omitempty"`
}

// BodyOf compresses a value if that is worth it.
func BodyOf(p value.Packed) Body {
	if len(p) > 256 {
		if frame := squeeze.Compress(p); len(frame) < len(p) {
			return Body{Data: frame, Zstd: true}
		}
	}
	return Body{Data: p}
}

// Value returns the value.
func (b Body) Value() (value.Packed, error) {
	if !b.Zstd {
		return b.Data, nil
	}
	return squeeze.Expand(b.Data, MaxBody)
}
