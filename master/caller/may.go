package caller

import (
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// Root is the name of whoever controls a master's machine.
const Root = "root"

// MayRun refuses a job unless the caller may run it on every one of ids, its resolved targets.
func (c Caller) MayRun(fun string, args []any, ids []string, among access.Among) error {
	if err := c.Need(access.Run, "run jobs"); err != nil || c.Rights.Has(access.Operate) {
		return err
	}
	return c.Explain(c.Rights.ACL.AllowsJob(fun, args, ids, among))
}

// ForRunner gives the caller that a runner acts as: the same person, who may start the jobs that it needs.
func (c Caller) ForRunner(fun string, args []any) (Caller, error) {
	return c.widened(access.Operate, access.Runner, fun, args)
}

// ForRunbook is [Caller.ForRunner] for a runbook.
func (c Caller) ForRunbook(name string) (Caller, error) {
	return c.widened(access.Operate, access.Runbook, name, nil)
}

// ForWheel is [Caller.ForRunner] for a wheel function. All but those that list keys are for admins.
func (c Caller) ForWheel(fun string, args []any) (Caller, error) {
	lists := []string{"key.list", "key.list_all", "key.name_match", "key.glob_match", "key.finger", "key.finger_master", "key.print", "key.key_str", "minions.connected"}
	if slices.Contains(lists, fun) {
		return c.widened(access.Operate, access.Wheel, fun, args)
	}
	return c.widened(access.Admin, access.Wheel, fun, args)
}

// widened gives the caller a right for the length of one call that their ACL lists.
func (c Caller) widened(right access.Right, kind access.Kind, name string, args []any) (Caller, error) {
	if c.Rights.Has(right) {
		return c, nil
	}
	if err := c.Need(access.Run, "run a "+string(kind)); err != nil {
		return c, err
	}
	if err := c.Rights.ACL.Allows(kind, name, args); err != nil {
		return c, c.Explain(err)
	}
	c.Rights = access.Rights{Held: []access.Right{access.Read, right}}
	return c, nil
}

// Explain makes an [access.Refusal] into what the caller is told. Other errors pass.
func (c Caller) Explain(err error) error {
	if refusal, ok := errors.AsType[access.Refusal](err); ok {
		return client.Errorf(client.CodeForbidden, "%s may not %s; ask an admin", c.User, refusal)
	}
	return err
}

// MaySee reports whether the caller may read the arguments and results of a job, which can hold secrets.
func (c Caller) MaySee(owner, fun string) bool {
	return c.Rights.Has(access.Operate) || c.Rights.Has(access.Run) && owner == c.User || access.PlainFunction(fun)
}

// Persons names everybody who may be behind a request. A local caller is also
// [Root], since the name that they give is not proved.
func (c Caller) Persons() []string {
	persons := append([]string{strings.ToLower(c.User)}, c.Makers...)
	if c.Local {
		persons = append(persons, Root, strings.TrimPrefix(persons[0], "sudo_"))
	}
	slices.Sort(persons)
	return slices.Compact(persons)
}

// IsAnyOf reports whether the caller may be one of another request's [Caller.Persons].
func (c Caller) IsAnyOf(persons []string) bool {
	return slices.ContainsFunc(c.Persons(), func(person string) bool { return slices.Contains(persons, person) })
}

// Same reports whether one person may be behind both callers.
func (c Caller) Same(other Caller) bool { return c.IsAnyOf(other.Persons()) }

// AsMaker gives the Makers of a key or a password that the caller makes. What
// root makes has none: root can rewrite the cluster's state in any case.
func (c Caller) AsMaker() []string {
	if c.Local {
		return nil
	}
	return c.Persons()
}
