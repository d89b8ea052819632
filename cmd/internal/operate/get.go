package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/manifest"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/client"
)

// specWidth is how much of a spec a list shows.
const specWidth = 70

// singular lets a kind be typed in the plural.
func singular(kind string) string {
	if kind == client.KindSettings {
		return kind
	}
	return strings.TrimSuffix(kind, "s")
}

// Get makes `brine get`.
func Get() *cobra.Command {
	c := &cobra.Command{
		Use:     "get KIND [NAME]",
		Short:   "List the resources of a kind, or print one as YAML",
		Long:    "List the resources of a kind, or print one as YAML that `brine apply` takes back.\n`brine explain` lists the kinds.",
		Example: "  brine get schedules\n  brine get group web > web.yaml",
		Args:    cobra.RangeArgs(1, 2),
	}
	asYAML := c.Flags().Bool("yaml", false, "Print a list as YAML too.")
	onMaster(c, func(ctx context.Context, s *session, args []string) error {
		if len(args) == 2 {
			return s.getOne(ctx, client.Ref{Kind: singular(args[0]), Name: args[1]})
		}
		return s.getAll(ctx, singular(args[0]), *asYAML)
	})
	c.MarkFlagsMutuallyExclusive("json", "yaml")
	return c
}

// kindList makes `list` for a kind of resource that has a command of its own.
func kindList(kind string) *cobra.Command {
	return onMaster(&cobra.Command{
		Use: "list", Short: "List the " + kind + "s", Example: "  brine " + kind + " list", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error { return s.getAll(ctx, kind, false) })
}

func (s *session) getAll(ctx context.Context, kind string, asYAML bool) error {
	list, err := s.master.Resources(ctx, kind)
	if err != nil {
		return err
	}
	if asYAML {
		return manifest.Write(s.stdout, list)
	}
	return s.show(list, func(p *page) {
		p.row("NAME", "STATE", "BY", "SPEC")
		for _, r := range list {
			p.row(r.Name, switchOf(r), cmp.Or(r.ManagedBy, r.UpdatedBy), fmt.Sprintf("%.*s", specWidth, r.Spec))
		}
	})
}

func (s *session) getOne(ctx context.Context, ref client.Ref) error {
	r, err := s.master.Resource(ctx, ref)
	if err != nil {
		return err
	}
	if s.json {
		return s.show(r, nil)
	}
	return cmp.Or(s.show(nil, func(p *page) {
		if r.ManagedBy != "" {
			p.row("# This belongs to " + r.ManagedBy + ".")
		}
		if r.Off != "" {
			p.row("# This is off: " + r.Off + ".")
		}
	}), manifest.Write(s.stdout, []client.Resource{r}))
}

func switchOf(r client.Resource) string {
	switch {
	case r.Enabled == nil:
		return "-"
	case *r.Enabled:
		return "on"
	}
	return "off"
}

// Explain makes `brine explain`.
func Explain() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "explain [KIND]",
		Short:   "List the kinds of resource, or the fields of one",
		Example: "  brine explain\n  brine explain window",
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		kinds, err := s.master.Kinds(ctx)
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return s.show(kinds, func(p *page) {
				for _, k := range kinds {
					p.row(k.Name, k.About)
				}
			})
		}
		names := make([]string, len(kinds))
		for i, k := range kinds {
			names[i] = k.Name
		}
		i := slices.Index(names, singular(args[0]))
		if i < 0 {
			return fmt.Errorf("there is no kind '%s'%s", args[0], suggest.Or(args[0], names, "`brine explain` lists them"))
		}
		return s.show(kinds[i], func(p *page) {
			p.row(kinds[i].About)
			p.row()
			describeFields(p, "", kinds[i].Fields)
		})
	})
}

func describeFields(p *page, prefix string, fields []client.Field) {
	for _, f := range fields {
		shape := cmp.Or(strings.Join(f.Choices, "|"), string(f.Type))
		if f.Required {
			shape += ", required"
		}
		if f.Secret != "" {
			shape += ", secret"
		}
		p.row(prefix+f.Name, shape, f.Help)
		describeFields(p, prefix+f.Name+".", f.Fields)
	}
}
