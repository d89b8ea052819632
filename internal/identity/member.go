// Package identity says who belongs to a cluster. It holds the cluster's
// certificate authority, the members' certificates, and the tokens to join with.
//
// A new member calls [Join] once, and [Load] ever after. Certificates are checked
// against the CA but never against the clock: a peer is trusted while the masters
// have its key enrolled, so neither a long outage nor a wrong clock locks it out.
package identity

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The roles of members.
const (
	RoleMaster = "master"
	RoleRelay  = "relay"
)

const maxSite = 48

// Member is what a certificate says of its holder.
type Member struct {
	Name string
	Role string
	// Site is a relay's site.
	Site string
	// Generation is shared by the masters of one raft group. A restore or a
	// recovery starts a new one, which shuts out the masters of the old. Later ones sort higher.
	Generation string
}

// NextGeneration gives a generation that is later than last and, since a backup
// knows nothing of those that came after it, than any made before now.
func NextGeneration(last string) string {
	number, _ := strconv.ParseInt(last, 10, 64) // the first has no last
	return fmt.Sprintf("%019d", max(number+1, time.Now().UnixNano()))
}

// NewMember names the holder of a key: "master-1f2e3d4c", or for a relay in the site lab, "lab-1f2e3d4c".
func NewMember(role, site string, key ed25519.PublicKey) Member {
	prefix, sum := role, sha256.Sum256(key)
	if site != "" {
		prefix = site
	}
	return Member{Name: fmt.Sprintf("%s-%x", prefix, sum[:4]), Role: role, Site: site}
}

// Of reads a certificate that has been verified. It gives the zero Member for nil.
func Of(cert *x509.Certificate) Member {
	if cert == nil {
		return Member{}
	}
	s := cert.Subject
	return Member{
		Name:       s.CommonName,
		Role:       strings.Join(s.OrganizationalUnit, ","),
		Site:       strings.Join(s.Locality, ","),
		Generation: s.SerialNumber,
	}
}

// KeyOf gives the public key of a member's certificate, or nil.
func KeyOf(cert *x509.Certificate) ed25519.PublicKey {
	if cert == nil {
		return nil
	}
	key, _ := cert.PublicKey.(ed25519.PublicKey)
	return key
}

func (m Member) subject() pkix.Name {
	name := pkix.Name{CommonName: m.Name, OrganizationalUnit: []string{m.Role}, SerialNumber: m.Generation}
	if m.Site != "" {
		name.Locality = []string{m.Site}
	}
	return name
}

// CheckRole reports whether a role and a site go together, and the site is well named.
func CheckRole(role, site string) error {
	switch {
	case role != RoleMaster && role != RoleRelay:
		return fmt.Errorf("unknown role %q: use %s or %s", role, RoleMaster, RoleRelay)
	case role == RoleMaster && site != "":
		return fmt.Errorf("a master belongs to no site: leave out %q", site)
	case role == RoleRelay && site == "":
		return fmt.Errorf("a %s needs a site: name one with --site", role)
	case len(site) > maxSite || strings.ContainsFunc(site, badInSite) || strings.IndexAny(site, "-.") == 0:
		return fmt.Errorf("bad site name %q: use up to %d letters, digits, '_', '-' and '.', starting with neither of the last two", site, maxSite)
	}
	return nil
}

func badInSite(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-.", r)
}
