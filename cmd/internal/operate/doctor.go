package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/doctor"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/relay/vitals"
)

// masterPatience is how long a master may take to say that it has no leader.
const masterPatience = 20 * time.Second

// Doctor makes `brine doctor`.
func Doctor() *cobra.Command {
	var relayDir string
	c := onMaster(&cobra.Command{
		Use:   "doctor",
		Short: "Say what is amiss, with its cause and its cure",
		Long: "Say what is amiss, with its cause and its cure. What follows from another finding is left out.\n" +
			"The exit code is 1 if there is an error or a warning.",
		Example: "  brine doctor\n  brine doctor --relay /var/lib/brine-relay   # on a relay's own machine",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		ctx, cancel := context.WithTimeout(ctx, masterPatience)
		defer cancel()
		findings, err := s.master.Doctor(ctx)
		if lost, ok := errors.AsType[*client.UnreachableError](err); ok {
			findings = []client.Finding{{Code: "master_unreachable", Severity: client.SeverityError, Subject: lost.URL, Cause: lost.Cause(), Cure: lost.Cure}}
		} else if err != nil {
			return err
		}
		return s.showFindings(findings)
	})
	c.Flags().StringVar(&relayDir, "relay", "", "Ask the relay whose data is in `DIR`, and no master.")
	askMaster := c.RunE
	c.RunE = func(c *cobra.Command, args []string) error {
		if !c.Flags().Changed("relay") {
			return askMaster(c, args)
		}
		s := session{stdout: c.OutOrStdout()}
		s.json, _ = c.Flags().GetBool("json")
		return s.showFindings(examineRelay(c.Context(), relayDir))
	}
	return c
}

func examineRelay(ctx context.Context, dir string) []client.Finding {
	v, err := vitals.Ask(ctx, dir)
	if err != nil {
		return []client.Finding{{
			Code: "relay_not_running", Severity: client.SeverityError, Subject: dir, Cause: fmt.Sprintf("no relay answers in %s: %v", dir, err),
			Cure: "start `brine relay` and read its log; if it runs, give its --data folder, as its user",
		}}
	}
	up := v.Uplink
	state := fleet.RelayState{Name: v.Name, Up: up.Linked, Path: up.Path, Transport: up.Transport, Health: up.Health, LastContact: up.Since}
	return doctor.DiagnoseRelay(state, up.Failure, time.Now())
}

func (s *session) showFindings(findings []client.Finding) error {
	err := s.show(orEmpty(findings), func(p *page) {
		if len(findings) == 0 {
			p.row("Nothing is amiss.")
		}
		for i, f := range findings {
			if i > 0 {
				p.row()
			}
			p.row(fmt.Sprintf("%s [%s]: %s", f.Severity, f.Code, f.Cause))
			p.row("  cure: " + f.Cure)
		}
	})
	if err == nil && slices.ContainsFunc(findings, func(f client.Finding) bool { return f.Severity != client.SeverityNote }) {
		return &optparse.Exit{Code: 1}
	}
	return err
}
