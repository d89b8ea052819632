package bridge

import (
	"context"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// takeReturn takes the result of a job, a probe or an errand.
func (s *server) takeReturn(ctx context.Context, q *request) (any, error) {
	if q.load.Has("resource_id") {
		return nil, refuse("Salt resources are not supported")
	}
	result := resultOf(q.load)
	switch {
	case isInternal(result.JID):
		if !s.errands.finish(q.minion, result) {
			s.binder.answered(q.minion, result)
		}
		return nil, nil
	case result.JID == "req" || result.JID == "nocache" || q.load.Has("schedule"):
		// The site can tell a repeat only by its jid, and this run has none yet.
		if !q.minion.nonces.fresh(q.nonce) {
			return nil, errReplay
		}
		result.JID, result.Fun, result.Args = "", value.Text(q.load.Get("fun")), q.packed("fun_args")
		if result.Schedule = q.load.Text("schedule"); len(result.Args) == 0 {
			result.Args = q.packed("arg")
		}
	case !endpoint.ValidJID(result.JID):
		return nil, refuse("%.40q is not a job id", result.JID)
	}
	return nil, s.site.Return(ctx, q.minion.id, result)
}

// resultOf reads a return whose "return" field is still packed.
func resultOf(load *value.Map) endpoint.Result {
	result := endpoint.Result{JID: load.Text("jid"), Out: load.Text("out"), Success: true}
	result.Return, _ = load.Get("return").(value.Packed)
	codes := perFunction(load.Get("retcode"))
	for _, v := range codes {
		code, isNumber := v.(int64)
		if !isNumber && value.Truthy(v) {
			code = 1
		}
		if result.Retcode == 0 || code != 0 && int(code) > result.Retcode {
			result.Retcode = int(code)
		}
	}
	if !load.Has("success") { // salt-call sends none
		result.Success = result.Retcode == 0
		return result
	}
	for _, success := range perFunction(load.Get("success")) {
		result.Success = result.Success && value.Truthy(success)
	}
	return result
}

// perFunction lists the values of a field that a job of several functions makes
// a map or a list.
func perFunction(v any) (values []any) {
	if items, ok := value.Items(v); ok {
		return items
	}
	byName, ok := v.(*value.Map)
	if !ok {
		return []any{v}
	}
	for _, item := range byName.All() {
		values = append(values, item)
	}
	return values
}
