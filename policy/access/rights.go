// Package access decides who may do what.
package access

import "slices"

// Right is a class of requests.
type Right string

// The rights.
const (
	Read      Right = "read"      // look at nodes, jobs and configuration
	Operate   Right = "operate"   // run jobs
	Configure Right = "configure" // change the resources that Terraform manages
	Admin     Right = "admin"     // everything
)

// Rights are what one caller may do.
type Rights struct {
	Held []Right
}

// All gives the rights of an admin.
func All() Rights { return Rights{Held: []Right{Admin}} }

// Has reports whether the rights include one.
func (r Rights) Has(right Right) bool {
	return slices.Contains(r.Held, right) || slices.Contains(r.Held, Admin)
}
