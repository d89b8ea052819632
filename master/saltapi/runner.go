package saltapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// arguments gives those of a runner or wheel function: arg, read as a command line's, kwarg, and the other fields.
func (c command) arguments() (*value.List, error) {
	given, err := c.keywords()
	if err = cmp.Or(c.need("fun"), err); err != nil {
		return nil, err
	}
	args, parsed := saltargs.ParseInput(value.Listed(c.Get("arg")))
	kwargs := parsed.Clone()
	kwargs.Update(given)
	for key, v := range c.All() {
		if !slices.Contains([]any{"client", "fun", "arg", "kwarg", "token", "eauth", "username", "password", "timeout", "full_return", "print_event"}, key) {
			kwargs.Set(key, v)
		}
	}
	return value.NewList(saltargs.Join(args, kwargs)...), nil
}

// onMasters calls a runner or a wheel function.
func (c command) onMasters(ctx context.Context) ([]any, error) {
	args, err := c.arguments()
	if err != nil {
		return nil, err
	}
	request := client.RunnerRequest{Call: client.Call{Function: value.Text(c.Get("fun"))}}
	request.Client, request.Async = strings.CutSuffix(c.Text("client"), "_async")
	if request.PackedArgs, err = value.Pack(args); err != nil {
		return nil, refusal(http.StatusBadRequest, "arg: %v", err)
	}
	result, err := c.api.CallRunner(ctx, request)
	returned := unpack(result.PackedReturn)
	switch {
	case client.HasCode(err, client.CodeNotFound):
		return nil, refusal(http.StatusInternalServerError, "%v", err) // as Salt has it
	case client.HasCode(err, client.CodeInvalid) && !request.Async:
		returned, result.Retcode = fmt.Sprintf("Exception occurred in %s %s: %v", request.Client, request.Function, err), 1
	case err != nil:
		return nil, err
	case request.Async:
		return []any{value.MapOf("tag", result.Tag, "jid", result.JID)}, nil
	case request.Function == "jobs.lookup_jid" && result.Out != "":
		returned = value.MapOf("outputter", result.Out, "data", returned)
	}
	data := value.MapOf("fun", request.Client+"."+request.Function, "jid", result.JID, "user", c.user,
		"_stamp", time.Now().UTC().Format("2006-01-02T15:04:05.000000"), "return", returned, "success", result.Retcode == 0)
	switch {
	case request.Client == "wheel":
		data.Set("tag", result.Tag)
		returned = value.MapOf("tag", result.Tag, "data", data)
	case value.Truthy(c.Get("full_return")):
		data.Set("fun_args", args)
		returned = value.MapOf("tag", result.Tag+"/ret", "data", data)
	}
	return []any{returned}, nil
}
