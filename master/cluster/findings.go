package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/master/client"
)

// Findings says what an operator should know about the masters. It needs no quorum.
func (c *Cluster) Findings() (findings []client.Finding) {
	add := func(severity client.Severity, code, subject, cause, cure string) {
		findings = append(findings, client.Finding{Code: code, Severity: severity, Subject: subject, Cause: cause, Cure: cure})
	}
	remove := func(name string) string { return "run `brine master remove " + name + "`" }
	voters, masters := 0, c.Masters()
	led := slices.ContainsFunc(masters, func(m consensus.Member) bool { return m.Leader })
	for _, m := range masters {
		if m.Voter {
			voters++
		}
		switch {
		case !m.Reachable:
			cure := "start it"
			if led { // a removal needs a leader
				cure += ", or " + remove(m.Name)
			}
			add(client.SeverityWarning, "master_down", m.Name, fmt.Sprintf("%s (%s) cannot be reached", m.Name, m.Address), cure)
		case !m.Voter:
			add(client.SeverityNote, "master_catching_up", m.Name, m.Name+" is catching up, and has no vote yet", "wait")
		}
	}
	if voters > 0 && voters%2 == 0 {
		add(client.SeverityWarning, "masters_even", "", fmt.Sprintf("%d masters survive no more failures than %d", voters, voters-1), "add or remove one")
	}
	for _, m := range c.members.list(identity.RoleMaster) {
		if !slices.ContainsFunc(masters, func(o consensus.Member) bool { return o.Name == m.Name }) && time.Since(m.Joined) > time.Minute {
			add(client.SeverityWarning, "master_half_joined", m.Name, m.Name+" is half joined or half removed", remove(m.Name))
		}
	}
	if err := c.Group.Check(); errors.Is(err, consensus.ErrNoSpace) {
		add(client.SeverityError, "disk_full", c.Name(), err.Error(), "it takes writes again once there is room")
	} else if err != nil {
		cause, cure, _ := strings.Cut(err.Error(), ". ")
		add(client.SeverityError, "no_quorum", "", cause, cmp.Or(cure, "if that lasts, read the masters' logs"))
	}
	return findings
}

// Warnings gives each of the [Cluster.Findings] as a line.
func (c *Cluster) Warnings() (warnings []string) {
	for _, f := range c.Findings() {
		warnings = append(warnings, f.Cause+": "+f.Cure)
	}
	return warnings
}
