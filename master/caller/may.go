package caller

import (
	"cmp"
	"errors"
	"slices"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/policy/access"
)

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
	lists := []string{"key.list", "key.list_all", "key.name_match", "key.glob_match", "key.finger", "key.finger_master", "key.print", "key.master_key_str", "minions.connected"}
	if slices.Contains(lists, fun) {
		return c.widened(access.Operate, access.Wheel, fun, args)
	}
	return c.widened(access.Admin, access.Wheel, fun, args)
}

// Loan is a right that a caller has for the length of one call.
type Loan struct {
	Right access.Right `cbor:"1,keyasint"`
	Kind  access.Kind  `cbor:"2,keyasint"`
	Name  string       `cbor:"3,keyasint"`
}

// widened gives the caller a right for the length of one call that their ACL lists.
func (c Caller) widened(right access.Right, kind access.Kind, name string, args []any) (Caller, error) {
	return c.borrow(Loan{right, kind, name}, c.Rights.ACL.Allows(kind, name, args))
}

// borrow takes a loan, unless the caller needs it and the ACL has refused.
func (c Caller) borrow(loan Loan, refusal error) (Caller, error) {
	if !c.Rights.Has(loan.Right) {
		if err := cmp.Or(c.Need(access.Run, "run a "+string(loan.Kind)), c.Explain(refusal)); err != nil {
			return c, err
		}
		c.Rights = access.Rights{Held: []access.Right{access.Read, loan.Right}}
	}
	c.Loans = append(slices.Clip(c.Loans), loan)
	return c, nil
}

// Having gives the caller as they would be had they begun with other rights.
// It refuses one who could then not be within their calls.
func (c Caller) Having(rights access.Rights) (_ Caller, err error) {
	loans := c.Loans
	c.Rights, c.Loans = rights, nil
	for _, loan := range loans {
		if c, err = c.borrow(loan, c.Rights.ACL.Lists(loan.Kind, loan.Name)); err != nil {
			break
		}
	}
	return c, err
}

// Explain makes an [access.Refusal] into what the caller is told. Other errors pass.
func (c Caller) Explain(err error) error {
	if refusal, ok := errors.AsType[access.Refusal](err); ok {
		return apierr.Forbidden("%s may not %s; ask an admin", c.User, refusal)
	}
	return err
}
