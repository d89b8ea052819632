// Package ldapbind checks a password against an LDAP directory, and reads the
// user's groups there. Start at [Directory.Check].
package ldapbind

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-ldap/ldap/v3"
)

// Limits on one check.
const (
	Timeout   = 10 * time.Second
	MaxGroups = 1000
)

// ErrWrong means that the directory has no such user, or that the password is not theirs.
var ErrWrong = errors.New("wrong name or password")

// Directory describes a server. In BindDN and the filters, {{ username }} stands
// for the name that was given, and in GroupFilter {{ dn }} for the user's entry.
type Directory struct {
	URL      string // ldap:// or ldaps://
	StartTLS bool
	TLS      *tls.Config
	// With a BindPassword, BindDN is an account that searches. Without, it is the user's own.
	BindDN, BindPassword string
	BaseDN, UserFilter   string
	Scope                int // as in RFC 4511: 2 is the whole subtree
	// NameAttribute, if set, holds the spelling under which the user is known.
	NameAttribute string

	GroupBase, GroupFilter string
	// MemberAttributes, if set, are those of a group of which one must name the user.
	MemberAttributes []string
	// MemberOf lists groups in the user's own entry, should GroupFilter find that.
	MemberOf string
}

// Validate refuses settings under which nobody could log in, or anybody could.
func (d Directory) Validate() error {
	u, err := url.Parse(d.URL)
	switch {
	case err != nil || u.Scheme != "ldap" && u.Scheme != "ldaps" || u.Hostname() == "":
		return fmt.Errorf("%.80q is not a directory's address: write ldap://HOST or ldaps://HOST", d.URL)
	case d.StartTLS && u.Scheme == "ldaps":
		return errors.New("ldaps and StartTLS exclude each other: choose one")
	case d.BindPassword == "" && fill(d.BindDN, "", "") == d.BindDN:
		return errors.New("without a password for it, the DN to bind as must hold {{ username }}")
	case d.BindPassword != "" && fill(d.UserFilter, "", "") == d.UserFilter:
		return errors.New("the filter for users must hold {{ username }}")
	}
	for _, text := range []string{d.BindDN, d.UserFilter, d.GroupFilter} {
		if filled := fill(text, "x", "x"); strings.Contains(filled, "{{") || strings.Contains(filled, "{%") {
			return fmt.Errorf("%.80q: the only templates are {{ username }} and {{ dn }}", text)
		}
	}
	for _, filter := range []string{d.UserFilter, d.GroupFilter} {
		if _, err := ldap.CompileFilter(bracket(fill(filter, "x", "x"))); filter != "" && err != nil {
			return fmt.Errorf("%.80q is not an LDAP filter: %w", filter, err)
		}
	}
	return nil
}

// Check gives the name and the groups of the user whose password that is.
func (d Directory) Check(ctx context.Context, user, password string) (name string, groups []string, err error) {
	if user == "" || password == "" { // a server takes an empty password for an anonymous bind
		return "", nil, ErrWrong
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	conn, err := d.connect(ctx)
	if err != nil {
		return "", nil, fmt.Errorf("reach %s: %w", d.URL, err)
	}
	defer conn.Close()
	entry, err := d.bind(conn, user, password)
	if err != nil {
		return "", nil, err
	}
	if name = user; d.NameAttribute != "" {
		if name = entry.GetEqualFoldAttributeValue(d.NameAttribute); name == "" {
			return "", nil, fmt.Errorf("%s has no %s", entry.DN, d.NameAttribute)
		}
	}
	groups, err = d.groups(conn, name, entry.DN)
	return name, groups, err
}

func (d Directory) connect(ctx context.Context) (*ldap.Conn, error) {
	u, err := url.Parse(d.URL)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if d.TLS != nil {
		config = d.TLS.Clone()
	}
	config.ServerName = u.Hostname()
	conn, err := ldap.DialURL(d.URL, ldap.DialWithDialer(&net.Dialer{Timeout: Timeout}), ldap.DialWithTLSConfig(config))
	if err != nil {
		return nil, err
	}
	conn.SetTimeout(Timeout)
	context.AfterFunc(ctx, func() { conn.Close() })
	if d.StartTLS {
		err = conn.StartTLS(config)
	}
	return conn, err
}

// bind proves the password, and leaves conn bound as whoever may read groups.
func (d Directory) bind(conn *ldap.Conn, user, password string) (*ldap.Entry, error) {
	own := fill(d.BindDN, ldap.EscapeDN(user), "")
	if d.BindPassword == "" {
		if err := asUser(conn, own, password); err != nil {
			return nil, err
		}
		if d.UserFilter == "" {
			return &ldap.Entry{DN: own}, nil
		}
		return d.find(conn, user)
	}
	if err := conn.Bind(own, d.BindPassword); err != nil {
		return nil, fmt.Errorf("bind as %s: %w", own, err)
	}
	entry, err := d.find(conn, user)
	if err == nil {
		err = asUser(conn, entry.DN, password)
	}
	if err != nil {
		return nil, err
	}
	return entry, conn.Bind(own, d.BindPassword)
}

func asUser(conn *ldap.Conn, dn, password string) error {
	err := conn.Bind(dn, password)
	if ldap.IsErrorAnyOf(err, ldap.LDAPResultInvalidCredentials, ldap.LDAPResultInvalidDNSyntax, ldap.LDAPResultNoSuchObject) {
		return ErrWrong
	}
	return err
}

func (d Directory) find(conn *ldap.Conn, user string) (*ldap.Entry, error) {
	found, err := search(conn, d.BaseDN, d.Scope, fill(d.UserFilter, ldap.EscapeFilter(user), ""), d.NameAttribute)
	if err == nil && len(found) != 1 {
		err = ErrWrong
	}
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

func (d Directory) groups(conn *ldap.Conn, user, dn string) (groups []string, _ error) {
	if d.GroupFilter == "" {
		return nil, nil
	}
	filter := fill(d.GroupFilter, ldap.EscapeFilter(user), ldap.EscapeFilter(dn))
	found, err := search(conn, d.GroupBase, ldap.ScopeWholeSubtree, filter, append([]string{"cn", d.MemberOf}, d.MemberAttributes...)...)
	if err != nil && !ldap.IsErrorWithCode(err, ldap.LDAPResultNoSuchObject) {
		return nil, err
	}
	for _, entry := range found {
		lists := func(attribute string) bool {
			return slices.ContainsFunc(entry.GetEqualFoldAttributeValues(attribute), func(member string) bool { return leaf(member) == user })
		}
		if strings.EqualFold(entry.DN, dn) {
			for _, group := range entry.GetEqualFoldAttributeValues(d.MemberOf) {
				groups = append(groups, leaf(group))
			}
		} else if len(d.MemberAttributes) == 0 || slices.ContainsFunc(d.MemberAttributes, lists) {
			groups = append(groups, entry.GetEqualFoldAttributeValue("cn"))
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}

func search(conn *ldap.Conn, base string, scope int, filter string, attributes ...string) ([]*ldap.Entry, error) {
	attributes = append(slices.DeleteFunc(attributes, func(name string) bool { return name == "" }), "1.1") // "1.1" asks for no others
	result, err := conn.Search(&ldap.SearchRequest{BaseDN: base, Scope: scope, Filter: bracket(filter), Attributes: attributes, SizeLimit: MaxGroups})
	if err != nil {
		return nil, fmt.Errorf("search %s: %w", base, err)
	}
	return result.Entries, nil
}

// leaf gives the value of a DN's first part, and any other text as it is.
func leaf(text string) string {
	if dn, err := ldap.ParseDN(text); err == nil && len(dn.RDNs) > 0 {
		return dn.RDNs[0].Attributes[0].Value
	}
	return text
}

func bracket(filter string) string {
	if strings.HasPrefix(filter, "(") {
		return filter
	}
	return "(" + filter + ")"
}

func fill(template, user, dn string) string {
	return strings.NewReplacer("{{ username }}", user, "{{username}}", user, "{{ dn }}", dn, "{{dn}}", dn).Replace(template)
}
