package deeds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/reaction"
)

// Task is the fields that the specs of a schedule and an event-rule share.
type Task struct {
	Client, Function          string
	Args                      []string
	Group, Target, TargetType string
	Queue                     client.Duration
	Site                      string
}

// Local reports whether the task runs on nodes.
func (t Task) Local() bool { return t.Client == "" || t.Client == reaction.Local }

// argBytes is the size of the arguments as they stand, packed.
func (t Task) argBytes() int {
	packed, _ := value.Pack(value.NewList(saltargs.Join(saltargs.Parse(t.Args))...)) // a spec is small enough
	return len(packed)
}

// Selector picks the task's nodes. It is zero if the task names none.
func (t Task) Selector() client.Selector {
	if t.Group != "" {
		return client.Selector{Target: t.Group, TargetType: client.ByGroup}
	}
	return client.Selector{Target: t.Target, TargetType: t.TargetType}
}

// Action is the task without its arguments.
func (t Task) Action() reaction.Action {
	on := t.Selector()
	return reaction.Action{Client: cmp.Or(t.Client, reaction.Local), Function: t.Function, Target: on.Target, TargetType: on.TargetType}
}

// Check refuses a task that could never start.
func (o *Doer) Check(ctx context.Context, t Task) error {
	switch {
	case t.Group != "" && t.Target+t.TargetType != "":
		return errors.New("give a group or a target, not both")
	case t.Target == "" && t.TargetType != "":
		return errors.New("target_type needs a target")
	case !t.Local() && (t.Queue != "" || t.Site != ""):
		return errors.New("queue and site are only for functions that run on nodes")
	case t.Site != "" && t.argBytes() > sitewire.MaxWorkArgs:
		return fmt.Errorf("a site runs arguments of up to %d bytes: put large data in a file under salt://", sitewire.MaxWorkArgs)
	case resource.Length(t.Queue) > gate.MaxQueue:
		return errors.New("queue may be 90 days at most")
	case t.Local() && (!strings.Contains(t.Function, ".") || strings.ContainsAny(t.Function, ", \t\n")):
		return errors.New("function must be one name such as state.apply; put its arguments under args")
	}
	if t.Target != "" {
		if _, err := o.Gate.Preview(ctx, t.Selector()); err != nil && !client.HasCode(err, client.CodeNoMatch) {
			return err
		}
	}
	if t.Local() {
		return nil
	}
	if err := o.Calls.Check(ctx, t.Client, t.Function); err != nil {
		return errors.New(err.Error()) // it is not the resource that was not found
	}
	return nil
}
