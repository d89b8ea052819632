package operate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/connect"
	"github.com/brinemesh/brine/master/client"
)

// User makes `brine user` and its commands.
func User() *cobra.Command {
	return group("user", "Add, change and remove users", userAdd(), userList(), userSet(), userRemove(), userPasswd(), userLink(), userVouch(), whoAmI())
}

func declareUser(c *cobra.Command, spec *client.UserSpec) {
	c.Flags().StringSliceVar(&spec.Roles, "role", nil, "A `ROLE`: viewer, operator, admin or one of your own. May be repeated.")
	c.Flags().StringVar(&spec.Description, "description", "", "A `TEXT` that says who this is.")
	c.Flags().StringVar(&spec.Login, "login", "", "The `WAY` in, as ldap:NAME or oidc:NAME, if not a password.")
}

func (s *session) saveUser(ctx context.Context, r client.Resource, spec client.UserSpec) (err error) {
	if r.Spec, err = json.Marshal(spec); err != nil {
		return err
	}
	return s.showChanges(s.master.Apply(ctx, client.ApplyRequest{Resources: []client.Resource{r}, Create: r.Hash == ""}))
}

func userAdd() *cobra.Command {
	var spec client.UserSpec
	c := onMaster(&cobra.Command{
		Use:     "add NAME [--role ROLE]",
		Short:   "Add a user, who is a viewer unless given roles",
		Long:    "Add a user. Then give them a way in: `brine user passwd`, `brine user link` or `brine apikey create`.",
		Example: "  brine user add ops --role operator",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		if len(spec.Roles) == 0 {
			spec.Roles = []string{"viewer"}
		}
		return s.saveUser(ctx, client.Resource{Kind: client.KindUser, Name: args[0]}, spec)
	})
	declareUser(c, &spec)
	return c
}

func userSet() *cobra.Command {
	var given client.UserSpec
	c := &cobra.Command{
		Use:     "set NAME [--role ROLE] [--disabled]",
		Short:   "Change a user's roles, or shut them out",
		Example: "  brine user set ops --role admin\n  brine user set ops --disabled\n  brine user set ops --disabled=false",
		Args:    cobra.ExactArgs(1),
	}
	declareUser(c, &given)
	c.Flags().BoolVar(&given.Disabled, "disabled", false, "Refuse the user's logins, sessions and keys.")
	return onMaster(c, func(ctx context.Context, s *session, args []string) error {
		var spec client.UserSpec
		r, err := s.master.Resource(ctx, client.Ref{Kind: client.KindUser, Name: args[0]})
		if err != nil {
			return err
		}
		if err := json.Unmarshal(r.Spec, &spec); err != nil {
			return err
		}
		for flag, set := range map[string]func(){
			"role": func() { spec.Roles = given.Roles }, "description": func() { spec.Description = given.Description },
			"login": func() { spec.Login = given.Login }, "disabled": func() { spec.Disabled = given.Disabled },
		} {
			if c.Flags().Changed(flag) {
				set()
			}
		}
		return s.saveUser(ctx, r, spec)
	})
}

func userList() *cobra.Command {
	return onMaster(&cobra.Command{
		Use: "list", Short: "List the users", Example: "  brine user list", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		users, err := s.master.Resources(ctx, client.KindUser)
		if err != nil {
			return err
		}
		return s.show(users, func(p *page) {
			p.row("USER", "ROLES", "LOGIN", "DESCRIPTION")
			for _, user := range users {
				var spec client.UserSpec
				_ = json.Unmarshal(user.Spec, &spec) // the master wrote it from one
				if spec.Disabled {
					spec.Login = "disabled"
				}
				p.row(user.Name, strings.Join(spec.Roles, ","), cmp.Or(spec.Login, "password"), spec.Description)
			}
		})
	})
}

func userRemove() *cobra.Command {
	return onMaster(&cobra.Command{
		Use: "remove NAME", Short: "Remove a user, with their password, keys and sessions",
		Example: "  brine user remove ops", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		return s.showChanges(s.master.Delete(ctx, client.Ref{Kind: client.KindUser, Name: args[0]}))
	})
}

func userPasswd() *cobra.Command {
	c := &cobra.Command{
		Use:     "passwd NAME",
		Short:   "Set a user's password",
		Long:    "Set a user's password, and end their sessions. It is asked for, or read from standard input.",
		Example: "  brine user passwd ops\n  brine user passwd ops < password.txt",
		Args:    cobra.ExactArgs(1),
	}
	return onMaster(c, func(ctx context.Context, s *session, args []string) error {
		password, err := connect.NewPassword(c.InOrStdin(), s.stderr)
		if err == nil {
			err = s.master.SetPassword(ctx, args[0], client.PasswordRequest{Password: password})
		}
		if err != nil {
			return err
		}
		return s.show(map[string]string{"user": args[0]}, func(p *page) { p.row("The password of " + args[0] + " is set.") })
	})
}

func userLink() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "link [NAME]",
		Short:   "Print a link that logs a browser in, once and within an hour",
		Example: "  brine user link\n  brine user link ops",
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		link, err := s.master.CreateLink(ctx, client.LinkRequest{User: strings.Join(args, "")})
		if err != nil {
			return err
		}
		return s.show(link, func(p *page) { p.row(link.URL) })
	})
}

func userVouch() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:   "vouch NAME",
		Short: "Confirm that a user alone holds their password and keys",
		Long: "Whoever made a user's password or key counts as the same person, and the two cannot approve each other's jobs.\n" +
			"This ends that. It takes root on a master, or an admin who is neither of them.",
		Example: "  brine user vouch ops",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		if err := s.master.Vouch(ctx, args[0]); err != nil {
			return err
		}
		return s.show(map[string]string{"user": args[0]}, func(p *page) { p.row(args[0] + " now counts as a person of their own.") })
	})
}

func whoAmI() *cobra.Command {
	return onMaster(&cobra.Command{
		Use: "whoami", Short: "Say who the masters take you for", Example: "  brine user whoami", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		me, err := s.master.Session(ctx)
		if err != nil {
			return err
		}
		return s.show(me, func(p *page) {
			p.row(fmt.Sprintf("%s, with the rights %s", me.User, strings.Join(me.Rights, ", ")))
			if len(me.Makers) > 0 {
				p.row("Counts as the same person as " + strings.Join(me.Makers, ", ") + ": see `brine user vouch`.")
			}
		})
	})
}
