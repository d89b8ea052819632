package jobs

import (
	"context"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/revision"
)

// As in Salt, the call of a runner is recorded as a job whose one target is the
// master. No relay has a part in it: onMasters, which is no relay's name, owns it.
const onMasters = "/masters"

// Call is a call on the masters that is ready to be recorded.
type Call struct {
	Fun    string        `cbor:"1,keyasint"` // with its client first, as in runner.manage.up
	Master string        `cbor:"2,keyasint"` // the id in Salt's config
	User   string        `cbor:"3,keyasint"`
	Origin string        `cbor:"4,keyasint"`
	Time   sitewire.Time `cbor:"5,keyasint"`
	Args   stored        `cbor:"6,keyasint,omitzero"`
}

// CallResult is how a call ended.
type CallResult struct {
	Retcode int    `cbor:"1,keyasint,omitempty"`
	Out     string `cbor:"2,keyasint,omitempty"`
	// Lost says why there is no result, if there is none.
	Lost   string        `cbor:"3,keyasint,omitempty"`
	Time   sitewire.Time `cbor:"4,keyasint"`
	Return stored        `cbor:"5,keyasint,omitzero"`
}

// CallTag is the start of the tags of a call's events.
func CallTag(fun, jid string) string {
	switch kind, _, _ := strings.Cut(fun, "."); kind {
	case "runner":
		return "salt/run/" + jid
	case "wheel":
		return "salt/wheel/" + jid
	}
	return "brine/call/" + jid
}

// JIDOf gives the id of the job or call that a tag is about, or "".
func JIDOf(tag string) string {
	for _, prefix := range []string{jobTags, "salt/run/", "salt/wheel/", "brine/call/"} {
		if rest, ok := strings.CutPrefix(tag, prefix); ok {
			jid, _, _ := strings.Cut(rest, "/")
			return jid
		}
	}
	return ""
}

// PrepareCall gives a call its time and arguments.
func (s *Store) PrepareCall(ctx context.Context, c Call, args value.Packed) (_ Call, err error) {
	c.Time = s.Now()
	c.Args, err = s.stow(ctx, sitewire.BodyOf(args))
	return c, err
}

// BeginCall records a call, as part of another command, and gives its job id.
func (s *Store) BeginCall(tx *consensus.Tx, c Call) string {
	e := s.edit(tx, c.Time)
	j := e.create(max(c.Time, e.total.Last+1), c.Fun, request{
		Target: c.Master, TargetType: "list", Args: c.Args, User: c.User, Origin: c.Origin, Revision: revision.In(tx).ForRelay(),
	})
	e.total.Last, j.Call = j.Created, true
	e.set(j, c.Master, target{}, target{standing: standing{Owner: onMasters, State: sitewire.Running}})
	e.events = append(e.events, events.Event{Tag: CallTag(c.Fun, j.JID) + "/new", Time: c.Time})
	e.finish()
	return j.JID
}

// PrepareResult gives a result its time and its value.
func (s *Store) PrepareResult(ctx context.Context, r CallResult, returned value.Packed) (_ CallResult, err error) {
	r.Time = s.Now()
	r.Return, err = s.stow(ctx, sitewire.BodyOf(returned))
	return r, err
}

// EndCall records the result of a call that is open, as part of another command.
func (s *Store) EndCall(tx *consensus.Tx, jid string, r CallResult) {
	asked, _ := requests.Get(tx, jid)
	old, _ := targets.Get(tx, jid+asked.Target)
	if old.Owner != onMasters || !old.State.Open() {
		return
	}
	e, next := s.edit(tx, r.Time), old.in(sitewire.Failed, "")
	if r.Lost != "" {
		next = old.in(sitewire.Unknown, r.Lost)
	} else if next.Return, next.Retcode, next.Out = r.Return, r.Retcode, r.Out; r.Retcode == 0 {
		next.State, next.Success = sitewire.Succeeded, true
	}
	j := e.job(jid)
	e.set(j, asked.Target, old, next)
	e.events = []events.Event{{Tag: CallTag(j.Fun, jid) + "/ret", Time: r.Time}} // in place of a node's
	e.finish()
}

// CallRecord is what Salt tells of a call in its events, before it has a result.
func CallRecord(fun, jid, user string, packed value.Packed) *value.Map {
	list, _ := packed.Unpack() // it was checked before it was stored
	items, _ := value.Items(list)
	args, kwargs := saltargs.Split(items)
	if kwargs.Len() > 0 {
		args = append(args, kwargs)
	}
	return value.MapOf("fun", fun, "jid", jid, "user", user, "fun_args", value.NewList(args...))
}

// describeCall gives the data of a call's events. Its result is such a record too.
func (s *Store) describeCall(ctx context.Context, job client.Job, ended bool) (*value.Map, error) {
	record := CallRecord(job.Function, job.JID, job.User, job.PackedArgs)
	rows := s.page(job.JID, "")
	if !ended || len(rows) == 0 {
		return record, nil
	}
	t, err := s.present(ctx, rows[0])
	if result, bad := value.Packed(t.PackedReturn).Map("return"); bad == nil && t.State.Returned() {
		return result, err
	}
	record.Update(value.MapOf("return", t.Reason, "success", false))
	return record, err
}
