package enrollment

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/firstboot"
)

const (
	tokens consensus.Table[token]    = "enrollments.tokens" // by enrollment
	spent  consensus.Table[struct{}] = "enrollments.spent"  // by enrollment and nonce
)

// token is an enrollment's one token. Its limits are those of the spec as it now is.
type token struct {
	Sealed []byte        `cbor:"1,keyasint"`
	Issued sitewire.Time `cbor:"2,keyasint"`
	Joined int           `cbor:"3,keyasint,omitempty"`
	// Site is the one that there was at the issue, for a spec that names none.
	Site string `cbor:"4,keyasint"`
}

func (t token) expires(spec client.EnrollmentSpec) sitewire.Time {
	return t.Issued.Add(cmp.Or(resource.Length(spec.TTL), usualTTL))
}

func maxNodes(spec client.EnrollmentSpec) int { return cmp.Or(spec.MaxNodes, usualNodes) }

func purpose(name string) string { return "enrollment " + name }

func dropToken(tx *consensus.Tx, name string) {
	tokens.Delete(tx, name)
	for key := range spent.Scan(tx, name+":", "") {
		spent.Delete(tx, key)
	}
}

type issuing struct {
	Name  string      `cbor:"1,keyasint"`
	Token token       `cbor:"2,keyasint,omitzero"`
	By    audit.Actor `cbor:"3,keyasint"`
}

func noSuch(name string) error {
	return apierr.NotFound("there is no enrollment %.80q: see `brine get enrollment`", name)
}

// applyIssue gives an enrollment's token, which is the one offered only if it has no live one.
func (s *Service) applyIssue(tx *consensus.Tx, in issuing) (token, error) {
	item, found := s.kind.Get(tx, in.Name)
	if !found {
		return token{}, noSuch(in.Name)
	}
	t, has := tokens.Get(tx, in.Name)
	if !has || t.expires(item.Spec) <= in.Token.Issued {
		t = in.Token
		dropToken(tx, in.Name)
		tokens.Put(tx, in.Name, t)
	}
	audit.Append(tx, in.By.Did("enrollment.script", in.Name))
	return t, nil
}

// Rotate serves [client.Client.RotateEnrollment].
func (s *Service) Rotate(ctx context.Context, name string) error {
	if _, found := s.kind.Find(name); !found {
		return noSuch(name)
	}
	_, err := s.revoke.Submit(ctx, issuing{Name: name, By: audit.By(ctx)})
	return err
}

func applyRevoke(tx *consensus.Tx, in issuing) (none struct{}, _ error) {
	dropToken(tx, in.Name)
	audit.Append(tx, in.By.Did("enrollment.rotate", in.Name))
	return none, nil
}

// site gives an enrollment's site, and the fingerprint of its key.
func (s *Service) site(spec client.EnrollmentSpec) (site, finger string, err error) {
	keys := s.config.Fleet.Sites()
	names := slices.Sorted(maps.Keys(keys))
	if site = spec.Site; site == "" && len(names) == 1 {
		site = names[0]
	}
	if keys[site] == "" {
		return "", "", apierr.Invalid("the enrollment must name a site that a relay has joined; there are %q", names)
	}
	finger, err = saltcrypt.Fingerprint(keys[site], "sha256")
	return site, finger, err
}

// Script serves [client.Client.EnrollmentScript].
func (s *Service) Script(ctx context.Context, name, format string) (script client.EnrollmentScript, err error) {
	write := map[string]func(firstboot.Machine) string{
		client.FormatShell: firstboot.Machine.Shell, client.FormatPowerShell: firstboot.Machine.PowerShell, client.FormatCloudInit: firstboot.Machine.CloudInit,
	}[cmp.Or(format, client.FormatShell)]
	item, found := s.kind.Find(name)
	if !found {
		return script, noSuch(name)
	} else if write == nil {
		return script, apierr.Invalid("a script's format is shell, powershell or cloud-init, not %.40q", format)
	}
	spec := item.Spec
	site, finger, err := s.site(spec)
	if err != nil {
		return script, err
	}
	fresh := token{Sealed: s.config.Sealer.Seal(purpose(name), []byte(rand.Text())), Issued: s.config.Jobs.Now(), Site: site}
	t, err := s.issue.Submit(ctx, issuing{name, fresh, audit.By(ctx)})
	if err != nil {
		return script, err
	}
	secret, err := s.config.Sealer.Unseal(purpose(name), t.Sealed)
	machine := firstboot.Machine{
		Enrollment: name, Token: string(secret), Masters: spec.Masters, Finger: finger,
		Minion: spec.Software == "minion", Grains: spec.Grains, Download: spec.Download, SHA256: spec.SHA256,
	}
	return client.EnrollmentScript{Script: write(machine), Expires: t.expires(spec).Std(), Joined: t.Joined, MaxNodes: maxNodes(spec)}, err
}
