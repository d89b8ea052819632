package operate

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/master/cluster"
)

// WithMasterCommands adds remove and recover to `brine master`.
func WithMasterCommands(master *cobra.Command) *cobra.Command {
	master.AddCommand(masterRemove(), masterRecover())
	return master
}

// WithRelayCommands adds revoke to `brine relay`.
func WithRelayCommands(relay *cobra.Command) *cobra.Command {
	relay.AddCommand(relayRevoke())
	return relay
}

func masterRemove() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "remove NAME|ADDRESS",
		Short:   "Take a master out of the cluster, for good",
		Long:    "Take a master out of the cluster, for good. If it is running, it stops.\nThis is refused if the other masters would have no quorum.",
		Example: "  brine master remove master-1f2e3d4c\n  brine master remove 192.0.2.13",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		name, err := s.master.RemoveMaster(ctx, args[0])
		if err != nil {
			return err
		}
		return s.show(map[string]string{"removed": name}, func(p *page) {
			p.row(fmt.Sprintf("Removed %s. Delete its data folder, which holds the cluster's keys.", name))
		})
	})
}

func relayRevoke() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:   "revoke NAME",
		Short: "Shut a relay out of the cluster, for good",
		Long: "Shut a relay out of the cluster, for good. The targets that it had open become unknown.\n" +
			"To keep its results, wait until `brine status` shows that it has no backlog.",
		Example: "  brine relay revoke oslo-1f2e3d4c",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		if err := s.master.RevokeRelay(ctx, args[0]); err != nil {
			return err
		}
		return s.show(map[string]string{"revoked": args[0]}, func(p *page) { p.row(fmt.Sprintf("Revoked %s.", args[0])) })
	})
}

func masterRecover() *cobra.Command {
	return onFolder(&cobra.Command{
		Use:   "recover --data DIR",
		Short: "Make a stopped master the only one, after quorum is lost for good",
		Long: "Make a stopped master the only one of its cluster, when a majority of the masters is lost for good.\n" +
			"The others are shut out, and what only they had stored is lost. This is refused while a quorum answers.",
		Example: "  brine master recover --data /var/lib/brine",
		Args:    cobra.NoArgs,
	}, func(c *cobra.Command, s *session, dir string, _ []string) error {
		name, err := cluster.Recover(c.Context(), dir)
		if err != nil {
			return err
		}
		return s.show(map[string]string{"recovered": name}, func(p *page) {
			p.row(name + " is now the only master. Start it as before, and then join new ones.")
		})
	})
}

// onFolder completes a command that works on the folder of a master that is not running.
func onFolder(c *cobra.Command, run func(c *cobra.Command, s *session, dir string, args []string) error) *cobra.Command {
	var s session
	dir := c.Flags().String("data", "", "The master's data `DIR`. For salt-master, that is var/lib/brine in its root_dir.")
	c.Flags().BoolVar(&s.json, "json", false, "Print JSON.")
	c.RunE = func(c *cobra.Command, args []string) error {
		if *dir == "" {
			return optparse.Usagef("name the master's folder, as in --data /var/lib/brine")
		}
		s.stdout, s.stderr = c.OutOrStdout(), c.ErrOrStderr()
		return run(c, &s, *dir, args)
	}
	return c
}
