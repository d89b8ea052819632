package users

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/access"
)

func (d *Directory) defineRoles() {
	d.roles = resource.Define(d.Resources, resource.Def[client.RoleSpec]{
		Name: client.KindRole, About: "What some users may run, and where.", Read: access.Admin, Write: access.Admin, Foreign: builtInRoles,
		Check: func(_ context.Context, _ string, spec client.RoleSpec) error {
			if len(spec.Groups) > 0 && len(spec.Functions) == 0 {
				return apierr.Invalid("spec.groups confines only spec.functions, and there are none: runners and runbooks choose their own nodes")
			}
			return nil
		},
		Saved: func(tx *consensus.Tx, change resource.Change[client.RoleSpec]) error {
			if change.New != nil {
				return nil
			}
			if holder := d.holderOf(tx, change.Name); holder != "" {
				return apierr.Conflict("%s uses it: change or delete that first", holder)
			}
			return nil
		},
	})
}

func builtInRoles(context.Context) (roles []client.Resource, _ error) {
	for name, about := range map[string]string{
		access.ViewerRole:   "Reads all but secrets, and runs nothing.",
		access.OperatorRole: "Runs anything on any node, and reads every result.",
		access.AdminRole:    "May do everything.",
	} {
		spec, _ := json.Marshal(client.RoleSpec{Description: about}) // plain text always can be
		roles = append(roles, client.Resource{Kind: client.KindRole, Name: name, Spec: spec, ManagedBy: "Brine"})
	}
	return roles, nil
}

// holderOf names something that has or gives a role.
func (d *Directory) holderOf(tx *consensus.Tx, role string) string {
	for user := range d.users.All(tx) {
		if slices.Contains(user.Spec.Roles, role) {
			return "user " + user.Name
		}
	}
	for login := range d.LDAP.All(tx) {
		if slices.Contains(slices.Collect(maps.Values(login.Spec.Roles)), role) {
			return "ldap-login " + login.Name
		}
	}
	for login := range d.OIDC.All(tx) {
		if slices.Contains(slices.Collect(maps.Values(login.Spec.Roles)), role) {
			return "oidc-login " + login.Name
		}
	}
	return ""
}

func (d *Directory) checkRoles(tx *consensus.Tx, roles iter.Seq[string]) error {
	for _, role := range slices.Sorted(roles) {
		if _, ok := d.role(tx, role); !ok {
			return apierr.Invalid("there is no role '%.200s': use viewer, operator or admin, or create it first", role)
		}
	}
	return nil
}

// rightsOf adds up some roles.
func (d *Directory) rightsOf(tx *consensus.Tx, roles []string) (sum access.Rights) {
	for _, name := range roles {
		rights, _ := d.role(tx, name)
		sum = sum.Plus(rights)
	}
	return sum
}

func (d *Directory) role(tx *consensus.Tx, name string) (access.Rights, bool) {
	if rights, ok := access.BuiltIn(name); ok {
		return rights, true
	}
	if role, ok := d.roles.Get(tx, name); ok {
		return access.Limited(aclOf(role.Spec)), true
	}
	return access.Rights{}, false
}

func aclOf(role client.RoleSpec) (acl access.ACL) {
	add := func(kind access.Kind, names []string, nodes access.Nodes) {
		for _, name := range names {
			acl = append(acl, access.Rule{Kind: kind, Name: name, Nodes: nodes})
		}
	}
	if len(role.Groups) == 0 {
		add(access.Function, role.Functions, access.Nodes{})
	}
	for _, group := range role.Groups {
		add(access.Function, role.Functions, access.Nodes{Target: group, Type: "group"})
	}
	add(access.Runner, role.Runners, access.Nodes{})
	add(access.Runbook, role.Runbooks, access.Nodes{})
	return acl
}
