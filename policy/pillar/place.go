package pillar

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/render"
	"github.com/brinemesh/brine/policy/top"
)

// place gives a failure the file and line at which it can be mended. Finding
// those takes a second parse, and so waits for the failure.
type place func(cause error) error

// failAt records a failure. The node is told its text, but not its place, whose
// line may hold a secret.
func (r *run) failAt(at place, format string, args ...any) {
	err := fmt.Errorf(format, args...)
	r.record(err.Error(), at(err))
}

func (r *run) failInTop(err error) {
	if malformed, ok := errors.AsType[*top.MalformedError](err); ok && malformed.Problems[0].Path != nil {
		r.failAt(r.atTop(malformed.Problems[0].Path...), "%w", err)
	} else {
		r.fail(err)
	}
}

// in is the place of a key or item of a file.
func in(file *render.Result, path ...any) place {
	return func(cause error) error {
		err, _ := file.Blame(cause, path...)
		return err
	}
}

// atTop is the place of a path in the first top file that has it.
func (r *run) atTop(path ...any) place {
	return func(cause error) error {
		for _, file := range r.tops {
			if err, found := file.Blame(cause, path...); found {
				return err
			}
		}
		return cause
	}
}

// inTop is the first place at which a top file names an SLS.
func (r *run) inTop(env, sls string) place {
	return func(cause error) error {
		for _, file := range r.tops {
			envs, _ := file.Data.(*value.Map)
			for expr, listed := range envs.Map(env).All() {
				if entries, _ := value.Items(listed); slices.Contains(entries, any(sls)) {
					return in(file, env, expr, slices.Index(entries, any(sls)))(cause)
				}
			}
		}
		return cause
	}
}
