// Package caller carries who is asking, in the context of each request. [With] puts
// a [Caller] there, and [Of] finds it.
package caller

import (
	"context"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/policy/access"
)

// Caller is who asks, and by which way. Work that goes on later may store it.
type Caller struct {
	User   string        `cbor:"1,keyasint"`
	Origin string        `cbor:"2,keyasint,omitempty"` // as in a job's record
	Key    string        `cbor:"3,keyasint,omitempty"` // the id of the API key, if one was used
	Rights access.Rights `cbor:"4,keyasint"`
	// Unattended is set where no person is behind the request.
	Unattended bool `cbor:"5,keyasint,omitempty"`
	// Local is set for root, or the master's own user, on a socket and without a token.
	Local bool `cbor:"6,keyasint,omitempty"`
	// Makers are the others who may hold the caller's key or password, because they made it.
	Makers []string `cbor:"7,keyasint,omitempty"`
	// Account is set for a session, not a key, of the user resource of that name.
	Account bool `cbor:"8,keyasint,omitempty"`
	// Scope is what the caller's key is confined to, if anything.
	Scope access.Right `cbor:"9,keyasint,omitempty"`
	// Login is the method by which a caller without a key logged in, and Groups are those that it gave.
	Login  string   `cbor:"10,keyasint,omitempty"`
	Groups []string `cbor:"11,keyasint,omitempty"`
	// Loans are the calls that the caller is within, outermost first.
	Loans []Loan `cbor:"12,keyasint,omitempty"`
}

// Renew gives a caller who was identified some time ago the rights that they have now, or refuses them.
type Renew func(context.Context, Caller) (Caller, error)

// Automation is the caller that a schedule, a rule or the like acts as.
func Automation(origin, name string) Caller {
	return Caller{User: origin + "/" + name, Origin: origin, Rights: access.All(), Unattended: true}
}

// Need refuses a caller who lacks a right. what completes "may not".
func (c Caller) Need(right access.Right, what string) error {
	if c.Rights.Has(right) {
		return nil
	}
	cure := "ask an admin"
	if c.Scope != "" && !access.All().Within(c.Scope).Has(right) {
		cure = "this key has only the scope " + string(c.Scope) + ", so use another"
	}
	return apierr.Forbidden("%s may not %s: that needs the %s right; %s", c.User, what, right, cure)
}

type key struct{}

// With gives a context that acts for a caller who has been identified.
func With(ctx context.Context, c Caller) context.Context { return context.WithValue(ctx, key{}, c) }

// Of gives the caller that ctx acts for, or the zero one, who has no rights.
func Of(ctx context.Context) Caller {
	c, _ := ctx.Value(key{}).(Caller)
	return c
}
