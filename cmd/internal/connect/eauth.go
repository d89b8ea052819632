package connect

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/internal/smallfile"
	"github.com/brinemesh/brine/master/client"
)

// eauth are the options by which Salt's tools log in through external_auth.
type eauth struct {
	backend, user, password string
	keep                    bool
}

func (e *eauth) declare(p *optparse.Parser) {
	names := "-a --auth --eauth --external-auth BACKEND"
	if p.Has("-a") {
		names = strings.TrimPrefix(names, "-a ")
	}
	p.String(&e.backend, names, "Log in through this back end of external_auth.")
	p.String(&e.user, "--username NAME", "The name for that, which is otherwise asked for.")
	p.String(&e.password, "--password TEXT", "The password for that, which is otherwise asked for.")
	p.Bool(&e.keep, "-T --make-token", "Keep the login in ~/.salt_token, for later commands.")
}

// apply has m call as the user whom the options name, or whose login is kept.
func (e *eauth) apply(m *Master, prompts io.Writer) error {
	home, _ := os.UserHomeDir() // without one, no login is kept
	file := filepath.Join(home, ".salt_token")
	if e.backend == "" {
		if e.keep || e.user != "" || e.password != "" {
			return optparse.Usagef("--username, --password and -T need --auth")
		}
		if os.Geteuid() == 0 || m.config.Token != "" || !strings.HasPrefix(m.URL, "unix:") {
			return nil
		}
		kept, _ := smallfile.Read(file)
		return m.tryToken(strings.TrimSpace(string(kept)))
	}
	if err := e.ask(prompts); err != nil {
		return err
	}
	session, err := m.Login(context.Background(), client.LoginRequest{User: e.user, Password: e.password, Method: "salt:" + e.backend})
	if err == nil && e.keep {
		err = os.WriteFile(file, []byte(session.Token), 0o600)
	}
	if err != nil {
		return err
	}
	return m.useToken(session.Token)
}

func (e *eauth) ask(prompts io.Writer) (err error) {
	if e.user == "" {
		fmt.Fprint(prompts, "username: ")
		if _, err := fmt.Fscanln(os.Stdin, &e.user); err != nil {
			return fmt.Errorf("read the user's name: %w; give --username", err)
		}
	}
	if e.password == "" {
		e.password, err = askPassword(os.Stdin, prompts, "password: ")
	}
	return err
}

func (m *Master) useToken(token string) (err error) {
	m.Close()
	m.config.Token = token
	m.Client, err = client.New(m.config)
	return err
}

// tryToken uses a kept login, unless it has ended.
func (m *Master) tryToken(token string) error {
	if err := m.useToken(token); err != nil || token == "" {
		return err
	}
	if _, err := m.Session(context.Background()); err != nil {
		return m.useToken("")
	}
	return nil
}
