package operate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/master/client"
)

// Token makes `brine token` and its commands.
func Token() *cobra.Command {
	return group("token", "Create and revoke tokens", tokenCreate(), tokenRevoke())
}

func tokenCreate() *cobra.Command {
	var request client.TokenRequest
	c := onMaster(&cobra.Command{
		Use:       "create master|relay|admin",
		Short:     "Create a token that joins a master or a relay, or calls the API",
		Long:      "Create a token, and print it alone. A master's or a relay's is for --join, and works once.\nAn admin's is for BRINE_TOKEN.",
		Example:   "  brine token create relay --site oslo\n  brine token create master\n  brine token create admin --name deploy --ttl 30d",
		ValidArgs: []string{"master", "relay", "admin"},
		Args:      cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		request.Role = args[0]
		if err := checkTokenRequest(request); err != nil {
			return err
		}
		token, err := s.master.CreateToken(ctx, request)
		if err != nil {
			return err
		}
		if !token.Expires.IsZero() && output.IsTerminal(s.stderr) {
			fmt.Fprintf(s.stderr, "This token is shown once, and expires at %s.\n", token.Expires.Local().Format(time.DateTime+" MST"))
		}
		return s.show(token, func(p *page) { p.row(token.Token) })
	})
	c.Flags().StringVar(&request.Site, "site", "", "The `SITE` that a relay will serve.")
	c.Flags().StringVar(&request.Name, "name", "", "Record an admin's jobs under this `NAME`.")
	secondsFlag(c, &request.TTLSeconds, "ttl", "Let it last for this `DURATION` (default 1h; for an admin's, until it is revoked).")
	return c
}

func checkTokenRequest(r client.TokenRequest) error {
	switch {
	case r.Role != "master" && r.Role != "relay" && r.Role != "admin":
		return optparse.Usagef("a token is for a master, a relay or an admin, not '%s'", r.Role)
	case r.Role == "relay" && r.Site == "":
		return optparse.Usagef("a relay's token needs --site")
	case r.Role != "relay" && r.Site != "":
		return optparse.Usagef("only a relay's token takes --site")
	case r.Role != "admin" && r.Name != "":
		return optparse.Usagef("only an admin's token takes --name")
	}
	return nil
}

func tokenRevoke() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "revoke NAME",
		Short:   "Revoke the admin tokens of that name",
		Example: "  brine token revoke deploy",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		n, err := s.master.RevokeToken(ctx, args[0])
		if err != nil {
			return err
		}
		if n == 0 {
			return fmt.Errorf("no admin token is named '%s'; give the --name that it was created with", args[0])
		}
		return s.show(map[string]int{"revoked": n}, func(p *page) { p.row(fmt.Sprintf("Tokens of %s revoked: %d", args[0], n)) })
	})
}

// CA makes `brine ca`.
func CA() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "ca",
		Short:   "Print the cluster's certificate, by which HTTPS clients know the masters",
		Example: "  brine ca > ca.pem\n  BRINE_URL=https://192.0.2.11:4510 BRINE_CA=ca.pem BRINE_TOKEN=... brine status",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		pem, err := s.master.CA(ctx)
		if err != nil {
			return err
		}
		return s.show(map[string]string{"ca": pem}, func(p *page) {
			for line := range strings.SplitSeq(strings.TrimSpace(pem), "\n") {
				p.row(line)
			}
		})
	})
}
