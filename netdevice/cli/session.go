// Package cli drives a device's command line over SSH.
//
// Start at [Open], with a [Platform]: most come from scrapligo's definitions,
// through [Scrapli]. The reading is our own, because scrapligo's polls while a
// device is silent, takes no context, buffers without bound, and ends a command
// at any line of output that looks like a prompt.
package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/sshconn"
)

// Terminal is what drivers use of a [Session], so that recorded output can stand in for one.
type Terminal interface {
	driver.Session
	driver.Commander
	// Slow is CLI for a command that may outlast the timeout by extra, or ask known questions.
	Slow(ctx context.Context, command string, extra time.Duration, answers ...Answer) (string, error)
	// Configure enters a configuration mode, calls edit, and leaves the mode.
	Configure(ctx context.Context, enter string, edit func(*Editor) error) error
}

// Session is a logged-in command line.
type Session struct {
	conn     *sshconn.Conn
	terminal io.Writer
	output   <-chan []byte
	platform *Platform
	secret   string

	prompt string
	mode   *Mode
}

// Open logs in, enters the privileged mode and turns off paging.
func Open(ctx context.Context, o driver.Options, p *Platform) (*Session, error) {
	if strings.ContainsFunc(o.Secret, func(r rune) bool { return r < ' ' }) {
		return nil, errors.New("optional_args:secret has a line break or another control character; remove it")
	}
	conn, err := sshconn.Dial(ctx, o, 22)
	if err != nil {
		return nil, err
	}
	terminal, err := conn.Shell(ctx)
	if err != nil {
		return nil, err
	}
	output := make(chan []byte)
	go pump(terminal, output, conn)
	s := &Session{conn: conn, terminal: terminal, output: output, platform: p, secret: o.Secret}
	if err := s.prepare(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// pump hands over what the device prints, until the connection ends.
func pump(from io.Reader, to chan<- []byte, conn *sshconn.Conn) {
	defer close(to)
	defer conn.Close()
	buffer := make([]byte, 4096)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		select {
		case to <- bytes.Clone(buffer[:n]):
		case <-conn.Done():
			return
		}
	}
}

func (s *Session) prepare(ctx context.Context) error {
	if _, err := s.run(ctx, &exchange{login: true}); err != nil {
		return fmt.Errorf("wait for the device's prompt: %w", err)
	}
	if err := s.goHome(ctx); err != nil {
		return err
	}
	for _, command := range s.platform.Setup {
		if _, err := s.run(ctx, &exchange{typed: command}); err != nil {
			return fmt.Errorf("run `%s`: %w", command, err)
		}
	}
	return nil
}

// goHome moves to the mode in which commands are run, or else ends the session.
func (s *Session) goHome(ctx context.Context) error {
	const maxSteps = 8
	for steps := 0; s.mode != s.platform.home(); steps++ {
		x, from := &exchange{typed: s.mode.Leave, anyPrompt: true}, s.prompt
		if i := slices.Index(s.platform.Modes, s.mode); i >= 0 {
			x.typed, x.enabling, x.answers = s.platform.Modes[i+1].Enter, true, []Answer{{password, s.secret}}
		}
		output, err := s.run(ctx, x)
		switch {
		case err != nil:
			return fmt.Errorf("run `%s`: %w", x.typed, err)
		case s.prompt == from && x.enabling && len(x.answers) == 0:
			s.Close()
			return errSecret
		case s.prompt == from || steps == maxSteps:
			s.Close()
			return fmt.Errorf("`%s` did not leave the prompt %s: %s", x.typed, from, strings.TrimSpace(output))
		}
	}
	return nil
}

// Alive says whether the connection is open.
func (s *Session) Alive() bool { return s.conn.Alive() }

// Close cuts the connection.
func (s *Session) Close() error { return s.conn.Close() }

// CLI runs a command and returns its output, or a [*driver.RefusedError].
func (s *Session) CLI(ctx context.Context, command string) (string, error) {
	return s.Slow(ctx, command, 0)
}

// Slow is CLI for a command that may outlast the timeout by extra, or ask known questions.
func (s *Session) Slow(ctx context.Context, command string, extra time.Duration, answers ...Answer) (string, error) {
	return s.command(ctx, &exchange{typed: command, extra: extra, answers: answers})
}

// Interrupted is CLI for a command that runs until Ctrl-C, which is pressed after a while.
func (s *Session) Interrupted(ctx context.Context, command string, after time.Duration) (string, error) {
	return s.command(ctx, &exchange{typed: command, extra: after, stopAfter: after})
}

func (s *Session) command(ctx context.Context, x *exchange) (string, error) {
	command := x.typed
	if err := checkLine(command, false); err != nil {
		return "", err
	}
	output, err := s.run(ctx, x)
	switch {
	case err != nil:
		return "", fmt.Errorf("run `%s`: %w", confmask.Mask(command), err)
	case s.mode != s.platform.home():
		err := fmt.Errorf("`%s` leads to another mode, which was left again; use net.load_config to configure", command)
		return "", errors.Join(err, s.goHome(ctx))
	case s.platform.failed(output):
		return "", &driver.RefusedError{Command: command, Answer: output}
	}
	return output, nil
}

var word = lazy.Regexp(`^[\w.:/%@+][\w.:/%@+-]{0,254}$`)

// Word refuses a value that would be more than one plain argument of a command. An empty one passes.
func Word(name, value string) error {
	if value != "" && !word().MatchString(value) {
		return fmt.Errorf("%s must be one name or address, and %q is not", name, value)
	}
	return nil
}
