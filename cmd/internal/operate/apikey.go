package operate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/master/client"
)

// APIKey makes `brine apikey` and its commands.
func APIKey() *cobra.Command {
	return group("apikey", "Create, list and revoke API keys", apiKeyCreate(), apiKeyList(), apiKeyRevoke())
}

func apiKeyCreate() *cobra.Command {
	var request client.APIKeyRequest
	c := onMaster(&cobra.Command{
		Use:     "create [--user NAME] [--scope SCOPE]",
		Short:   "Create an API key",
		Long:    "Create a key for BRINE_TOKEN, and print it alone. It never has more rights than its user.",
		Example: "  brine apikey create --user ops --ttl 30d\n  brine apikey create --scope configure --label terraform",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		key, err := s.master.CreateAPIKey(ctx, request)
		if err != nil {
			return err
		}
		if output.IsTerminal(s.stderr) {
			fmt.Fprintf(s.stderr, "The key %s is shown once, and expires at %s.\n", key.ID, key.Expires.Local().Format(time.DateTime+" MST"))
		}
		return s.show(key, func(p *page) { p.row(key.Token) })
	})
	c.Flags().StringVar(&request.User, "user", "", "The `USER` that it acts as (default: you).")
	c.Flags().StringVar(&request.Scope, "scope", "", "Confine it to a `SCOPE`: read, operate, configure or admin.")
	c.Flags().StringVar(&request.Label, "label", "", "A `TEXT` that says what it is for.")
	secondsFlag(c, &request.TTLSeconds, "ttl", "Let it last for this `DURATION` (default 90d).")
	return c
}

func apiKeyList() *cobra.Command {
	return onMaster(&cobra.Command{
		Use: "list", Short: "List API keys and admin tokens", Example: "  brine apikey list", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		keys, err := s.master.APIKeys(ctx)
		if err != nil {
			return err
		}
		return s.show(keys, func(p *page) {
			p.row("ID", "USER", "SCOPE", "EXPIRES", "MADE BY", "LABEL")
			for _, k := range keys {
				expires := "never"
				if !k.Expires.IsZero() {
					expires = k.Expires.Local().Format(time.DateTime)
				}
				p.row(k.ID, k.User, cmp.Or(k.Scope, "-"), expires, cmp.Or(k.CreatedBy, "-"), k.Label)
			}
		})
	})
}

func apiKeyRevoke() *cobra.Command {
	return onMaster(&cobra.Command{
		Use: "revoke ID", Short: "Revoke an API key", Example: "  brine apikey revoke 3f9a1c07be52", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		key, err := s.master.RevokeAPIKey(ctx, args[0])
		if err != nil {
			return err
		}
		return s.show(key, func(p *page) { p.row(fmt.Sprintf("The key %s of %s is revoked.", key.ID, key.User)) })
	})
}
