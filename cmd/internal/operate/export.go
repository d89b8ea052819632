package operate

import (
	"context"
	"io"

	"github.com/spf13/cobra"
)

// Export makes `brine export`.
func Export() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:   "export",
		Short: "Print the resources as HCL that Terraform or OpenTofu imports",
		Long: "Print the resources as HCL, with import blocks. Its first plan shows imports and no changes.\n" +
			"Secrets, enrollments, users, roles, keys and the states of Git projects are left out.",
		Example: "  brine export > brine.tf && tofu plan",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		reply, err := s.master.Export(ctx)
		if err != nil {
			return err
		}
		defer reply.Close()
		text, err := io.ReadAll(reply)
		if err != nil {
			return err
		}
		if s.json {
			return s.show(map[string]string{"hcl": string(text)}, nil)
		}
		_, err = s.stdout.Write(text)
		return err
	})
}
