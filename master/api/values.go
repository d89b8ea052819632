package api

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
)

// pack moves a call's JSON arguments to PackedArgs, where the masters expect them.
func pack(call *client.Call) error {
	if len(call.Args) == 0 {
		return nil
	}
	if len(call.PackedArgs) > 0 {
		return apierr.Invalid("the request has both args and args_msgpack: send one")
	}
	args, err := pyjson.Load(string(call.Args))
	if err == nil {
		call.PackedArgs, err = value.Pack(args)
	}
	if call.Args = nil; err != nil {
		return apierr.Invalid("args: %v", err)
	}
	return nil
}

// show moves a value to its JSON field, unless the caller asked for msgpack.
func show(r *http.Request, packed *[]byte, text *json.RawMessage) {
	if len(*packed) > 0 && r.Header.Get(client.ValuesHeader) != "msgpack" {
		*text, *packed = pyjson.Strict(*packed), nil
	}
}

// showJob is [show] for a job's values, which it leaves out if the caller may not see them.
func showJob(r *http.Request, job client.Job) client.Job {
	if job.Withheld = !caller.Of(r.Context()).MaySee(job.User, job.Function); job.Withheld {
		job.PackedArgs, job.Options, job.Findings = nil, nil, nil
		if strings.HasPrefix(job.TargetType, "pillar") || strings.Contains(job.Target, "I@") || strings.Contains(job.Target, "J@") { // it quotes pillar
			job.Target = client.HiddenSecret
		}
	}
	show(r, &job.PackedArgs, &job.Args)
	for id, t := range job.Targets {
		job.Targets[id] = showTarget(r, t, !job.Withheld)
	}
	return job
}

func showTarget(r *http.Request, t client.Target, visible bool) client.Target {
	if !visible && t.State.Returned() {
		t.PackedReturn, _ = value.Pack(client.WithheldResult) // text always packs
		t.Out = ""
	}
	show(r, &t.PackedReturn, &t.Return)
	return t
}

// number reads a parameter of the query, which is 0 if it is absent.
func number(r *http.Request, name string) (float64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(-1<<53 < n && n < 1<<53) {
		return 0, apierr.Invalid("%s must be a number, not %.40q", name, text)
	}
	return n, nil
}
