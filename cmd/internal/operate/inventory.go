package operate

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/inventory"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
)

type inventoryOptions struct {
	client.InventoryQuery
	format, host string
	list         bool
	port         int
}

// Inventory makes `brine inventory`.
func Inventory() *cobra.Command {
	var o inventoryOptions
	c := onMaster(&cobra.Command{
		Use:   "inventory [TARGET]",
		Short: "Print the nodes as JSON or CSV, or for Ansible or Prometheus",
		Long:  "Print the nodes with their addresses, groups and last grains. No node is contacted.",
		Example: "  brine inventory --format csv --grains os,osrelease,mem_total > fleet.csv\n" +
			"  brine inventory 'web*' --format prometheus --port 9100\n  brine inventory --list    # as Ansible calls a script",
		Args: cobra.MaximumNArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		if len(args) > 0 {
			o.Target = args[0]
		}
		return s.inventory(ctx, o)
	})
	flags := c.Flags()
	flags.StringVar(&o.format, "format", "json", "Print in this `FORMAT`: json, csv, ansible or prometheus.")
	targetTypeFlag(c, &o.TargetType)
	flags.StringSliceVar(&o.Grains, "grains", nil, "The `GRAINS` to give, with commas between, or '*' for all. A few common ones unless set.")
	flags.IntVar(&o.port, "port", 9100, "For prometheus: the exporters' `PORT`.")
	flags.BoolVar(&o.list, "list", false, "The same as --format ansible.")
	flags.StringVar(&o.host, "host", "", "Print Ansible's variables for this `NODE`.")
	c.MarkFlagsMutuallyExclusive("format", "list", "host", "json")
	return c
}

func (s *session) inventory(ctx context.Context, o inventoryOptions) error {
	s.json = true
	if !slices.Contains([]string{"json", "csv", "ansible", "prometheus"}, o.format) {
		return optparse.Usagef("--format takes json, csv, ansible or prometheus, not '%s'", o.format)
	}
	if o.format == "prometheus" {
		groups, err := s.master.ScrapeGroups(ctx, o.InventoryQuery, o.port)
		if err != nil {
			return err
		}
		return s.show(groups, nil)
	}
	nodes, err := s.master.Inventory(ctx, o.InventoryQuery)
	switch at := slices.IndexFunc(nodes, func(n client.InventoryNode) bool { return n.ID == o.host }); {
	case err != nil:
		return err
	case at >= 0:
		return s.show(inventory.AnsibleVariables(nodes[at]), nil)
	case o.host != "":
		return apierr.NotFound("there is no node '%s': see `brine node list`", o.host)
	case o.list || o.format == "ansible":
		return s.show(inventory.Ansible(nodes), nil)
	case o.format == "csv":
		return inventory.WriteCSV(s.stdout, nodes, o.Grains)
	}
	return s.show(nodes, nil)
}
