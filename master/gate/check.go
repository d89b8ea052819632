package gate

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/jobs"
)

// Limits on a request. Those on text are in bytes.
const (
	MaxFun     = 1024
	MaxReason  = 512
	MaxOptions = 64 << 10
	MaxTarget  = 2 << 20
	MaxQueue   = 90 * 24 * time.Hour
)

var knownOptions = []string{"ret", "ret_config", "ret_kwargs", "metadata", "module_executors", "executor_opts"}

// check refuses what is wrong with a request whoever its targets are.
func check(r client.JobRequest) (job jobs.Job, err error) {
	odd := func(c rune) bool { return !unicode.IsPrint(c) }
	switch {
	case r.Function == "" || len(r.Function) > MaxFun || strings.ContainsFunc(r.Function, odd):
		return job, apierr.Invalid("%.80q is not a function: name one such as test.ping, in at most %d bytes", r.Function, MaxFun)
	case r.QueueSeconds < 0 || r.QueueSeconds > MaxQueue.Seconds():
		return job, apierr.Invalid("a job can be queued for up to %.0f days, not %.4g", MaxQueue.Hours()/24, r.QueueSeconds/(24*60*60))
	case r.Subset < 0:
		return job, apierr.Invalid("a subset cannot have %d nodes", r.Subset)
	}
	job = jobs.Job{Selector: r.Selector, Fun: r.Function, Args: r.PackedArgs, Queue: duration.Seconds(r.QueueSeconds)}
	job.TargetType, job.Override = cmp.Or(job.TargetType, "glob"), r.Override
	if err := checkReason(r.Override); err != nil {
		return job, err
	}
	if job.Args, err = checkArgs(r.Function, r.PackedArgs); err != nil {
		return job, err
	}
	job.Options, err = checkOptions(r.Options)
	return job, err
}

func checkReason(reason string) error {
	if reason != "" && strings.TrimSpace(reason) == "" || len(reason) > MaxReason {
		return apierr.Invalid("a reason must say something, in at most %d bytes", MaxReason)
	}
	return nil
}

func checkArgs(fun string, packed value.Packed) (value.Packed, error) {
	if len(packed) > sitewire.MaxBody {
		return nil, apierr.Invalid("the arguments have %d bytes, and the limit is %d: put large data in a file under salt://", len(packed), sitewire.MaxBody)
	}
	args, err := packed.Unpack()
	if err != nil {
		return nil, apierr.Invalid("the arguments cannot be read: %v", err)
	}
	functions := strings.Count(fun, ",") + 1
	if args == nil && functions == 1 {
		return value.Pack(value.NewList())
	}
	items, isList := value.Items(args)
	notList := func(v any) bool { _, ok := value.Items(v); return !ok }
	switch {
	case functions > 1 && (len(items) != functions || slices.ContainsFunc(items, notList)):
		return nil, apierr.Invalid("%d functions need a list of %d lists of arguments", functions, functions)
	case !isList:
		return nil, apierr.Invalid("the arguments must be a list, not %s", value.TypeName(args))
	}
	return packed, nil
}

func checkOptions(text []byte) (value.Packed, error) {
	if len(text) == 0 {
		return nil, nil
	}
	if len(text) > MaxOptions {
		return nil, apierr.Invalid("the options have %d bytes, and the limit is %d", len(text), MaxOptions)
	}
	loaded, err := pyjson.Load(string(text))
	options, isMap := loaded.(*value.Map)
	if err != nil || !isMap && loaded != nil {
		return nil, apierr.Invalid("the options must be a JSON object")
	}
	for key := range options.All() {
		if !slices.Contains(knownOptions, value.Str(key)) {
			return nil, apierr.Invalid("%.40q is not an option of a job: there are %s", key, strings.Join(knownOptions, ", "))
		}
	}
	if options.Len() == 0 {
		return nil, nil
	}
	return value.Pack(options)
}
