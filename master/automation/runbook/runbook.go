// Package runbook is the resource of that name: a function with a form, which a
// role may run without holding the function itself.
package runbook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/automation/rollout"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/form"
	"github.com/brinemesh/brine/policy/target"
	"github.com/brinemesh/brine/policy/waves"
)

// Origin is that of a runbook's jobs.
const Origin = "runbook"

// Config holds a service's collaborators.
type Config struct {
	Resources *resource.Store
	Gate      *gate.Gate
	Rollouts  *rollout.Store
	Audit     *audit.Log
	Doer      *deeds.Doer
}

// Service is safe for concurrent use.
type Service struct {
	config Config
	kind   resource.Kind[client.RunbookSpec]
}

// Open defines the kind.
func Open(config Config) *Service {
	return &Service{config, resource.Define(config.Resources, resource.Def[client.RunbookSpec]{
		Name: client.KindRunbook, About: "A function with a form, which a role may run without holding the function itself.", Switch: true,
		Check: func(_ context.Context, _ string, spec client.RunbookSpec) error { return invalid(check(spec)) },
		Uses: func(ctx context.Context, spec client.RunbookSpec) ([]client.Ref, error) {
			return config.Doer.Uses(ctx, deeds.Task{Function: spec.Function, Args: spec.Args})
		},
	})}
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return apierr.Invalid("%v", err)
}

func formOf(spec client.RunbookSpec) form.Form {
	f := form.Form{Args: spec.Args}
	for _, field := range spec.Fields {
		f.Fields = append(f.Fields, form.Field(field))
	}
	return f
}

func check(spec client.RunbookSpec) error {
	switch {
	case (spec.Group == "") == (spec.Target == "") || spec.Group != "" && spec.TargetType != "":
		return apierr.Invalid("give either a group, or a target and perhaps its type")
	case !strings.Contains(spec.Function, ".") || strings.ContainsAny(spec.Function, ", $"):
		return fmt.Errorf("'%.80s' is not one function, such as service.restart", spec.Function)
	case strings.Contains(spec.Target, "$("):
		return apierr.Invalid("a target takes no fields: whoever runs the runbook can name some of its nodes")
	case spec.Target != "" && spec.TargetType != "nodegroup" && !strings.Contains(spec.Target, "N@"): // those are in the masters' config
		if _, err := target.Compile(spec.Target, spec.TargetType, target.Options{}); err != nil {
			return err
		}
	}
	if _, err := waves.ParseSize(spec.Batch); err != nil {
		return fmt.Errorf("batch: %w", err)
	}
	return formOf(spec).Check()
}

// Run serves [client.Client.RunRunbook], for the caller that ctx carries.
func (s *Service) Run(ctx context.Context, name string, request client.RunbookRequest) (run client.RunbookRun, err error) {
	who, err := caller.Of(ctx).ForRunbook(name)
	if err != nil {
		return run, s.config.Audit.Refuse(ctx, err, "runbook.run", name)
	}
	item, found := s.kind.Find(name)
	if !found {
		return run, apierr.NotFound("there is no runbook %.80q: see `brine get runbook`", name)
	} else if !item.Enabled {
		return run, apierr.Conflict("the runbook %s is off: an admin can run `brine enable runbook %[1]s`", name)
	}
	who.Origin = Origin
	ctx = caller.With(ctx, who)
	job, err := s.request(ctx, item.Spec, request)
	if err != nil {
		return run, err
	}
	job.Options = fmt.Appendf(nil, `{"metadata": {"runbook": %q}}`, name)
	if item.Spec.Batch == "" {
		started, err := s.config.Gate.Submit(ctx, job)
		return client.RunbookRun{Job: &started}, err
	}
	started, err := s.config.Rollouts.Start(ctx, client.RolloutRequest{JobRequest: job, Plan: client.RolloutPlan{Size: item.Spec.Batch, MaxFailures: "0"}})
	return client.RunbookRun{Rollout: &started}, err
}

func (s *Service) request(ctx context.Context, spec client.RunbookSpec, filled client.RunbookRequest) (job client.JobRequest, err error) {
	typed := map[string]string{}
	for name, v := range filled.Values {
		switch v := v.(type) {
		case string, bool:
			typed[name] = fmt.Sprint(v)
		case float64:
			typed[name] = strconv.FormatFloat(v, 'f', -1, 64)
		default:
			return job, apierr.Invalid("the value of %.40q must be a string, a number or a boolean", name)
		}
	}
	args, err := formOf(spec).Fill(typed)
	if err != nil {
		return job, invalid(err)
	}
	job.Function, job.Target, job.TargetType = spec.Function, cmp.Or(spec.Group, spec.Target), spec.TargetType
	if spec.Group != "" {
		job.TargetType = "group"
	}
	if job.PackedArgs, err = value.Pack(value.NewList(args...)); err != nil || len(filled.Nodes) == 0 {
		return job, err
	}
	picked, err := s.config.Gate.Preview(ctx, job.Selector)
	if err != nil {
		return job, err
	}
	for _, id := range filled.Nodes {
		if !slices.Contains(picked.Matched, id) {
			return job, apierr.Forbidden("%.80q is not one of the runbook's nodes, which are those of %s", id, job.Target)
		}
	}
	job.Selector = client.Selector{Target: strings.Join(filled.Nodes, ","), TargetType: "list"}
	return job, nil
}
