// Package enrollment is the resource of that name: how a type of machine joins.
//
// [Service.Script] gives a first-boot script with a token. The script makes a
// ticket from that, which the machine shows with its key. One raft entry accepts
// the key, spends the ticket and notes that a baseline is owed; another both
// creates the baseline's job and clears that note.
package enrollment

import (
	"context"
	"encoding/hex"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/resource"
)

// Limits on a token, and what holds unless an enrollment says.
const (
	MaxNodes = 100_000
	MaxTTL   = 366 * 24 * time.Hour

	usualNodes = 100
	usualTTL   = 7 * 24 * time.Hour
)

// Config holds a service's collaborators.
type Config struct {
	Group     *consensus.Group
	Sealer    fleet.Sealer
	Resources *resource.Store
	Fleet     *fleet.Fleet
	Gate      *gate.Gate
	Jobs      *jobs.Store
	Events    *events.Log
	Doer      *deeds.Doer
	Log       *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	config Config
	kind   resource.Kind[client.EnrollmentSpec]
	joined wake.Signal

	issue   consensus.Command[issuing, token]
	revoke  consensus.Command[issuing, struct{}]
	waive   consensus.Command[waiving, struct{}]
	retire  consensus.Command[retiring, struct{}]
	settled func([]string) jobs.Cause
}

// Open defines the kind and its commands, and lets the fleet take tickets.
func Open(config Config) *Service {
	s := &Service{config: config}
	s.kind = resource.Define(config.Resources, resource.Def[client.EnrollmentSpec]{
		Name: client.KindEnrollment, About: "How a type of machine joins at its first boot, is accepted and gets its baseline.", Switch: true,
		Check: check, Uses: s.uses,
		Saved: func(tx *consensus.Tx, change resource.Change[client.EnrollmentSpec]) error {
			if change.New == nil {
				dropToken(tx, change.Name)
			}
			return nil
		},
	})
	s.issue = consensus.Define(config.Group, "enrollments.issue", s.applyIssue)
	s.revoke = consensus.Define(config.Group, "enrollments.revoke", applyRevoke)
	s.waive = consensus.Define(config.Group, "enrollments.waive", s.applyWaive)
	s.retire = consensus.Define(config.Group, "enrollments.retire", s.applyRetire)
	s.settled = jobs.DefineCause(config.Jobs, "enrollment", applySettled)
	config.Fleet.Tickets = s
	config.Fleet.OnRemove(owed.Delete)
	config.Fleet.OnRemove(admitted.Delete)
	config.Group.WhileLeader(s.keepApplying)
	return s
}

func (s *Service) uses(ctx context.Context, spec client.EnrollmentSpec) ([]client.Ref, error) {
	if args, has := baselineOf(spec); has {
		return s.config.Doer.Uses(ctx, deeds.Task{Function: baselineFunction, Args: args})
	}
	return nil, nil
}

// notMadeOf makes a test for a text that has more than letters, digits and some signs.
func notMadeOf(signs string) func(string) bool {
	return func(text string) bool {
		return text == "" || strings.ContainsFunc(text, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(signs, r)
		})
	}
}

func check(_ context.Context, _ string, spec client.EnrollmentSpec) error {
	from, badURL := url.Parse(spec.Download)
	sum, badSum := hex.DecodeString(spec.SHA256)
	_, ownTicket := spec.Grains["brine_ticket"]
	_, ownName := spec.Grains["brine_enrollment"]
	switch {
	case len(spec.Masters) == 0 || slices.ContainsFunc(spec.Masters, notMadeOf(".-_:[]")):
		return apierr.Invalid("masters must list names or addresses, such as relay.example.com or 10.0.0.2")
	case slices.ContainsFunc(spec.Baseline, notMadeOf(".-_*/")):
		return apierr.Invalid("baseline must list names of SLS, such as base.users")
	case spec.Highstate && len(spec.Baseline) > 0:
		return apierr.Invalid("give a baseline or highstate, not both")
	case spec.MaxNodes < 0 || spec.MaxNodes > MaxNodes:
		return apierr.Invalid("max_nodes must be from 1 to %d", MaxNodes)
	case resource.Length(spec.TTL) > MaxTTL:
		return apierr.Invalid("ttl may be a year at most")
	case ownTicket || ownName:
		return apierr.Invalid("the script sets the grains brine_ticket and brine_enrollment itself: remove them")
	case spec.Download == "" && spec.SHA256 == "":
	case badURL != nil || from.Scheme != "https" && from.Scheme != "http":
		return apierr.Invalid("download must be an http or https URL")
	case badSum != nil || len(sum) != 32:
		return apierr.Invalid("a download is run as root, so it needs its sha256: 64 hexadecimal digits")
	}
	return nil
}
