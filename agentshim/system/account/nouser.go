package account

import (
	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type noUserArgs struct {
	nameArgs
	Purge bool `arg:"purge" help:"Remove its home folder and mail too."`
	Force bool `arg:"force" help:"Remove it even if it is logged in."`
	localArgs
}

func planNoUser(c *state.Call, a noUserArgs) (state.Plan, error) {
	user, exists := findUser(c.Call, a.Name)
	if !exists {
		return state.Settled("User %s is not present", a.Name), nil
	}
	return state.Plan{Report: state.Report{Comment: "User " + a.Name + " set for removal"}, Apply: func() (state.Report, error) {
		groups := accounts.DB{}.GroupsOf(c.Ctx, user)
		if err := (deleteArgs{a.nameArgs, a.Purge, a.Force}).delete(c.Call); err != nil {
			return withCause(err, "Failed to remove user %s", a.Name)
		}
		changes := &value.Map{}
		for _, group := range groups {
			if _, remains := findGroup(c.Call, group.Name); !remains {
				changes.Set(group.Name+" group", "removed")
			}
		}
		changes.Set(a.Name, "removed")
		return state.Report{Comment: "Removed user " + a.Name, Changes: changes}, nil
	}}, nil
}
