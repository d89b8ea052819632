// Package access decides who may do what. [Rights] open classes of requests, and
// an [ACL] lists what somebody without the right to run everything may still run.
package access

import "slices"

// Right is a class of requests.
type Right string

// The rights.
const (
	Anyone    Right = "anyone"    // needs no login, or proves itself in another way
	Read      Right = "read"      // look at nodes, jobs and configuration
	Run       Right = "run"       // run what the caller's ACL lists
	Operate   Right = "operate"   // run anything, and read any result
	Configure Right = "configure" // change the resources that Terraform manages
	Admin     Right = "admin"     // everything
)

// Rights are what one caller may do.
type Rights struct {
	Held []Right `cbor:"1,keyasint,omitempty"`
	ACL  ACL     `cbor:"2,keyasint,omitempty"`
}

// All gives the rights of an admin.
func All() Rights { return Rights{Held: []Right{Admin}} }

// Limited gives the rights to read, and to run what an ACL lists.
func Limited(acl ACL) Rights { return Rights{Held: []Right{Read, Run}, ACL: acl} }

// Has reports whether the rights include one.
func (r Rights) Has(right Right) bool {
	return right == Anyone || slices.ContainsFunc(r.Held, func(held Right) bool {
		return held == right || held == Admin || held == Operate && right == Run
	})
}

// Effective lists all that [Rights.Has].
func (r Rights) Effective() []Right {
	return slices.DeleteFunc([]Right{Read, Run, Operate, Configure, Admin}, func(right Right) bool { return !r.Has(right) })
}

// Plus gives what either allows.
func (r Rights) Plus(more Rights) Rights {
	return Rights{Held: slices.Concat(r.Held, more.Held), ACL: slices.Concat(r.ACL, more.ACL)}
}

// Within gives what is left of the rights under a scope: Read, Operate, Configure
// or Admin. Each scope includes reading.
func (r Rights) Within(scope Right) Rights {
	allowed := Rights{Held: []Right{Read, scope}}
	r.Held = slices.DeleteFunc(r.Effective(), func(right Right) bool { return !allowed.Has(right) })
	if !r.Has(Run) {
		r.ACL = nil
	}
	return r
}

// Scopes lists what a key can be confined to.
func Scopes() []Right { return []Right{Read, Operate, Configure, Admin} }

// The roles that every cluster has.
const (
	ViewerRole   = "viewer"
	OperatorRole = "operator"
	AdminRole    = "admin"
)

// BuiltIn gives the rights of one of those roles.
func BuiltIn(role string) (Rights, bool) {
	switch role {
	case ViewerRole:
		return Rights{Held: []Right{Read}}, true
	case OperatorRole:
		return Rights{Held: []Right{Read, Operate}}, true
	case AdminRole:
		return All(), true
	}
	return Rights{}, false
}
