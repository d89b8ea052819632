package master

import (
	"cmp"
	"context"
	"net"
	"os"

	"github.com/brinemesh/brine/internal/peeruser"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/idempotency"
	"github.com/brinemesh/brine/master/login"
	"github.com/brinemesh/brine/master/owncert"
	"github.com/brinemesh/brine/master/saltapi"
	"github.com/brinemesh/brine/master/users"
)

// checkAccess refuses faulty rules, and chooses the API's certificate.
func (m *Master) checkAccess(config Config) (err error) {
	own := config.Certificate
	if config.Salt != nil {
		own = cmp.Or(own, owncert.Files{Cert: config.Salt.BrineAPICert, Key: config.Salt.BrineAPICertKey})
		err = login.CheckConfig(config.Salt)
	}
	if m.tls = m.Cluster.ServerTLS(); err == nil && own != (owncert.Files{}) {
		m.tls, err = own.TLS(config.Log)
	}
	return err
}

// socketMode opens the socket to the machine's other users only if the config gives them something to do.
func (c Config) socketMode() os.FileMode {
	if peeruser.Supported && c.Salt != nil && c.Salt.PublisherACL.Len()+c.Salt.ExternalAuth.Len() > 0 {
		return 0o666
	}
	return 0o600
}

// wireAccess adds users, logins and idempotency keys.
func (m *Master) wireAccess(config Config) {
	m.Users = users.Open(users.Config{
		Group: m.Cluster.Group, Resources: m.Resources, Tokens: m.Tokens, Audit: m.Audit,
		Settings: func(ctx context.Context) (*saltconf.Master, error) {
			if config.Salt != nil {
				return config.Salt, nil
			}
			return m.Revisions.Settings(ctx, m.Revisions.Current())
		},
	})
	m.Logins = login.New(m.Users, m.Plugins, m.Log)
	m.Once = idempotency.Open(m.Cluster.Group, m.Gate)
	if bound, ok := m.HTTPS.(*net.TCPAddr); ok {
		host, port, _ := net.SplitHostPort(bound.String()) // it has both
		if name, err := os.Hostname(); bound.IP.IsUnspecified() && err == nil {
			host = name
		}
		m.Address = net.JoinHostPort(host, port)
	}
}

// renew serves the features that are wired before the users.
func (m *Master) renew(ctx context.Context, who caller.Caller) (caller.Caller, error) {
	return m.Users.Renew(ctx, who)
}

// openSaltAPI binds salt-api's port, if the master's Salt config has rest_cherrypy.
func (m *Master) openSaltAPI(config Config) error {
	if config.Salt == nil {
		return nil
	}
	rest, set, err := config.Salt.REST()
	if err != nil || !set {
		return err
	}
	m.saltAPI = saltapi.New(saltapi.Config{Salt: config.Salt, Users: m.Users, Logins: m.Logins, Events: m.Events, ClientFor: m.API.ClientFor, Log: m.Log}, rest)
	m.rest, err = saltapi.Listen(rest, m.Log)
	return err
}
