package login

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"strings"

	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/login/ldapbind"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/policy/access"
)

// bySalt asks a back end of external_auth.
func (s *Service) bySalt(ctx context.Context, backend string, session tokens.Session, password string) (tokens.Session, error) {
	settings, err := s.users.Settings(ctx)
	if err != nil {
		return session, err
	}
	if !settings.ExternalAuth.Has(backend) {
		return session, noSuchMethod(session.Method)
	}
	switch backend {
	case "auto":
		session.Makers = []string{caller.Anybody}
	case "sharedsecret":
		session.Makers, err = []string{caller.Anybody}, compare(password, settings.SharedSecret)
	case "file":
		err = checkFile(settings.ExternalAuth.Map(backend), session.User, password)
	case "pam":
		if settings.BrinePlugins == "" {
			session.Groups, err = checkSystem(ctx, session.User, password)
		} else {
			session.Groups, err = s.byPlugin(ctx, backend, session.User, password)
		}
	case "ldap":
		directory := saltDirectory(settings.LDAP)
		if err = directory.Validate(); err == nil {
			_, session.Groups, err = directory.Check(ctx, session.User, password)
		}
	default:
		session.Groups, err = s.byPlugin(ctx, backend, session.User, password)
	}
	return session.Lasting(settings.TokenExpire), err
}

func (s *Service) byPlugin(ctx context.Context, backend, name, password string) (groups []string, _ error) {
	got, err := s.plugins.Ask(ctx, hook.Request{Kind: hook.Login, Name: backend, Fields: value.MapOf("username", name, "password", password)})
	if known, admitted := got.(*value.Map); admitted {
		return value.Strings(known.Get("groups")), nil
	}
	return nil, cmp.Or(err, errWrong)
}

// compare takes as long wherever two texts differ. Nothing equals an empty one.
func compare(given, wanted string) error {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(wanted))
	if subtle.ConstantTimeCompare(a[:], b[:]) == 0 || wanted == "" {
		return errWrong
	}
	return nil
}

func saltDirectory(c saltconf.LDAP) ldapbind.Directory {
	scheme := "ldap"
	if c.TLS {
		scheme = "ldaps"
	}
	d := ldapbind.Directory{
		URL: cmp.Or(c.URI, fmt.Sprintf("%s://%s:%d", scheme, c.Server, c.Port)), StartTLS: c.StartTLS,
		TLS:    &tls.Config{InsecureSkipVerify: c.NoVerify, MinVersion: tls.VersionTLS12},
		BindDN: c.BindDN, BindPassword: c.BindPassword, BaseDN: c.BaseDN, Scope: c.Scope, GroupBase: c.BaseDN, MemberOf: c.GroupAttribute,
	}
	if c.BindPassword != "" {
		d.UserFilter = c.Filter
	}
	switch {
	case c.ActiveDirectory:
		d.UserFilter = cmp.Or(d.UserFilter, fmt.Sprintf("(&(%s={{ username }})(objectClass=%s))", c.AccountAttribute, c.PersonType))
		d.GroupFilter = fmt.Sprintf("(&(member={{ dn }})(objectClass=%s))", c.GroupClass)
	case c.FreeIPA:
		d.GroupBase, d.GroupFilter, d.MemberAttributes = c.GroupBaseDN, c.GroupFilter, []string{c.AccountAttribute, c.GroupAttribute}
	default:
		if c.GroupOU != "" {
			d.GroupBase = "ou=" + c.GroupOU + "," + c.BaseDN
		}
		d.GroupFilter = fmt.Sprintf("(&(%s={{ username }})(objectClass=%s))", c.AccountAttribute, c.GroupClass)
		d.MemberAttributes = []string{c.AccountAttribute}
	}
	return d
}

// checkSystem asks pam_unix's helper about one of the machine's own accounts,
// since a static program cannot load PAM itself.
func checkSystem(ctx context.Context, name, password string) (groups []string, _ error) {
	helper, err := exec.LookPath("/usr/sbin/unix_chkpwd")
	if err != nil {
		if helper, err = exec.LookPath("/sbin/unix_chkpwd"); err != nil {
			return nil, fmt.Errorf("%w: install pam_unix", err)
		}
	}
	account, err := user.Lookup(name)
	if err != nil || password == "" || strings.ContainsRune(password, 0) {
		return nil, errWrong
	}
	for _, question := range []string{"nonull", "chkexpiry"} {
		ask := exec.CommandContext(ctx, helper, account.Username, question)
		ask.Stdin = bytes.NewBufferString(password + "\x00")
		if err := ask.Run(); errors.As(err, new(*exec.ExitError)) {
			return nil, fmt.Errorf("%w (unix_chkpwd %s: %w)", errWrong, question, err)
		} else if err != nil {
			return nil, err
		}
	}
	ids, err := account.GroupIds()
	for _, id := range ids {
		if group, err := user.LookupGroupId(id); err == nil {
			groups = append(groups, group.Name)
		}
	}
	return groups, err
}

// CheckConfig refuses the rules and the directory of a Salt config if they are faulty.
func CheckConfig(conf *saltconf.Master) error {
	var errs []error
	check := func(option string, users *value.Map) {
		for user, entries := range users.All() {
			if _, err := access.FromSalt(value.Listed(entries)); err != nil && !strings.HasPrefix(value.Str(user), "^") {
				errs = append(errs, conf.Errorf(option, "%s: %v", value.Str(user), err))
			}
		}
	}
	check("publisher_acl", conf.PublisherACL)
	for backend := range conf.ExternalAuth.All() {
		check("external_auth", conf.ExternalAuth.Map(value.Str(backend)))
	}
	if err := saltDirectory(conf.LDAP).Validate(); err != nil && conf.ExternalAuth.Has("ldap") {
		errs = append(errs, conf.Errorf("external_auth", "ldap: see the auth.ldap options: %v", err))
	}
	return errors.Join(errs...)
}
