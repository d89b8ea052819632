package calls

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/policy/access"
)

// maxCopied is the size of the largest result that is kept when its caller has it already.
const maxCopied = 256 << 10

// outcome is a call that has ended.
type outcome struct {
	jid, user string
	call      pending
	args      value.Packed
	result    client.RunnerResult
	err       error
	apart     bool // nobody waited for it
}

// holdsSecrets reports whether a function gives pillar, options or a private key, which never enter raft in the clear.
func holdsSecrets(fun string) bool {
	return strings.HasPrefix(fun, "pillar.") || slices.Contains([]string{"cache.pillar", "config.get", "salt.cmd", "test.get_opts", "key.gen", "key.gen_accept"}, fun)
}

// kept is what the record has as the result.
func (o outcome) kept() any {
	switch size := len(o.result.PackedReturn); {
	case o.err != nil:
		return o.err.Error()
	case holdsSecrets(o.call.Fun):
		return "The result is not kept, since it may hold secrets."
	case size > sitewire.MaxBody/2 || size > maxCopied && !o.apart:
		return fmt.Sprintf("The result is not kept, since it has %d bytes.", size)
	}
	return value.Packed(o.result.PackedReturn)
}

func (s *Service) finish(ctx context.Context, o outcome) {
	result := jobs.CallResult{Retcode: o.result.Retcode, Out: o.result.Out}
	if o.err != nil {
		result.Retcode = 1
	}
	record := jobs.CallRecord(o.call.Client+"."+o.call.Fun, o.jid, o.user, o.args)
	record.Update(value.MapOf("return", o.kept(), "success", result.Retcode == 0))
	if o.err != nil {
		record.Set("retcode", int64(result.Retcode))
	}
	packed, err := value.Pack(record)
	if err != nil {
		result.Lost = "its result cannot be stored: " + err.Error()
	}
	s.record(ctx, o.jid, result, packed)
}

type ending struct {
	JID    string          `cbor:"1,keyasint"`
	Result jobs.CallResult `cbor:"2,keyasint"`
}

func (s *Service) record(ctx context.Context, jid string, result jobs.CallResult, returned value.Packed) {
	s.commit(ctx, func() error {
		ready, err := s.config.Jobs.PrepareResult(ctx, result, returned)
		if err == nil {
			_, err = s.end.Submit(ctx, ending{jid, ready})
		}
		return err
	})
}

func (s *Service) applyEnd(tx *consensus.Tx, in ending) (none struct{}, _ error) {
	if _, ok := open.Get(tx, in.JID); ok {
		n, _ := count.Get(tx, "")
		count.Put(tx, "", n-1)
		open.Delete(tx, in.JID)
		s.config.Jobs.EndCall(tx, in.JID, in.Result)
	}
	return none, nil
}

// IsOpen reports whether a call has yet to end.
func (s *Service) IsOpen(jid string) (isOpen bool) {
	s.config.Group.View(func(tx *consensus.Tx) { _, isOpen = open.Get(tx, jid) })
	return isOpen
}

// Result gives what is recorded of a call. One that failed with an error gives that error.
func (s *Service) Result(ctx context.Context, jid string) (result client.RunnerResult, err error) {
	job, err := s.config.Jobs.Job(ctx, jid)
	if err != nil {
		return result, err
	} else if !job.OnMasters {
		return result, apierr.NotFound("job %s ran on nodes: see `brine job show %[1]s`", jid)
	}
	if who := caller.Of(ctx); !who.MaySee(job.User, job.Function) {
		return result, who.Need(access.Operate, "read the results of others")
	}
	t := job.Targets[job.Target]
	result = client.RunnerResult{JID: jid, Tag: jobs.CallTag(job.Function, jid), Pending: t.State.Open(), Out: t.Out, Retcode: t.Retcode}
	record, err := value.Packed(t.PackedReturn).Map()
	switch {
	case err != nil || result.Pending:
		return result, err
	case !t.State.Returned():
		return result, apierr.Uncertain("%s may have run: %s", job.Function, t.Reason)
	case record.Has("retcode"):
		return result, apierr.Invalid("%s", record.Text("return"))
	}
	result.PackedReturn, err = value.Pack(record.Get("return"))
	return result, err
}
