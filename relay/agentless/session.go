package agentless

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/sshconn"
)

const (
	defaultTimeout = 60 // seconds
	copyTimeout    = 10 * time.Minute
	maxGreeting    = 64 << 10 // what a login's scripts may print first
	maxComplaint   = 2 << 10  // what is kept of standard error
	complaintWait  = time.Second
)

// script is the one command that a host is ever given; nothing of a job or a roster
// is in it. It names the system, reads the agent's digest and size, takes the
// agent in if it lacks it, and runs it behind its own arguments. It has no
// newline, single quote or exclamation mark, so that any login shell passes it on.
// With SSH_CLIENT set, bash would read ~/.bashrc before each of a job's commands.
const script = `set -e; d="$HOME/.cache/brine-ssh"; echo; echo "brine-ssh on $(uname -sm)"; read -r sum size; a="$d/agent-$sum"; ` +
	`[ -x "$a" ] || (umask 077; mkdir -p "$d"; p="$d/part-$$"; trap "rm -f \"\$p\"" EXIT; echo "brine-ssh lacks it"; ` +
	`head -c "$size" >"$p"; [ $(wc -c <"$p") -eq "$size" ]; chmod 700 "$p"; ` +
	`for old in "$d"/agent-*; do [ "$old" = "$a" ] || rm -f "$old"; done; mv "$p" "$a"); ` +
	`unset SSH_CLIENT; exec "$@" "$a" ` + agentwire.VisitCommand

// session is an agent that runs under SSH.
type session struct {
	ssh       *sshconn.Conn
	link      link.Conn
	complaint chan string // gets the start of standard error
}

// connect logs in and starts the agent. Unless it fails, close the session's ssh.
func (h *host) connect(ctx context.Context, login sitewire.HostLogin) (*session, error) {
	if err := wake.Take(ctx, h.logins); err != nil {
		return nil, err
	}
	defer func() { <-h.logins }()
	conn, err := sshconn.Dial(ctx, h.options(ctx, login), 22)
	if errors.Is(err, driver.ErrLogin) {
		return nil, fmt.Errorf("%s refused the login of %s: check user, and passwd or priv, in the roster", login.Host, login.User)
	} else if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return nil, fmt.Errorf("log in to %s: %w; enable a current algorithm in its SSH server", login.Host, mismatch)
	} else if err != nil {
		return nil, err
	}
	s := &session{ssh: conn, complaint: make(chan string, 1)}
	if err := s.start(ctx, &h.programs, login.Sudo); err != nil {
		conn.Close()
		return nil, s.explain(fmt.Errorf("start the agent: %w", err))
	}
	return s, nil
}

func (h *host) options(ctx context.Context, l sitewire.HostLogin) driver.Options {
	return driver.Options{
		Login: driver.Login{
			Host: l.Host, Port: l.Port, Username: l.User, Password: l.Password, PrivateKey: l.PrivateKey, Passphrase: l.Passphrase,
			HostKey: h.store.Pinned(""),
		},
		Timeout: time.Duration(cmp.Or(l.Timeout, defaultTimeout)) * time.Second,
		CheckKey: func(key driver.HostKey) error {
			if !l.AcceptNew {
				return fmt.Errorf("the host key %s is unknown: check it and give it as host_key in the roster, or add --accept-new", key.Fingerprint)
			}
			pinned, err := h.store.Pin(ctx, "", key.Fingerprint)
			if err == nil && pinned != key.Fingerprint {
				err = fmt.Errorf("the host key is %s, and %s is pinned", key.Fingerprint, pinned)
			}
			return err
		},
	}
}

func (s *session) start(ctx context.Context, programs *programs, sudo bool) error {
	command := "/bin/sh -c '" + script + "' brine-ssh"
	if sudo {
		command += " sudo -n --"
	}
	channel, err := s.ssh.Exec(ctx, command)
	if err != nil {
		return err
	}
	go func() {
		text, _ := io.ReadAll(io.LimitReader(channel.Stderr(), maxComplaint)) // what came is enough
		s.complaint <- strings.ToValidUTF8(strings.TrimSpace(string(text)), "")
		_, _ = io.Copy(io.Discard, channel.Stderr()) // unread, it would stall the channel
	}()
	in := bufio.NewReader(channel)
	var agent program
	err = s.ssh.Within(ctx, 0, func() error {
		system, err := awaitLine(in, "brine-ssh on ")
		if err == nil {
			agent, err = programs.find(strings.TrimPrefix(system, "brine-ssh on "))
		}
		return err
	})
	if err == nil {
		err = s.ssh.Within(ctx, copyTimeout, func() error { return offer(agent, in, channel) })
	}
	if err == nil {
		s.link, err = link.Over(ctx, in, channel, true, agentwire.LinkOptions())
	}
	return err
}

// offer sends the agent if the host lacks it, and waits until it runs.
func offer(agent program, in *bufio.Reader, out io.Writer) error {
	if _, err := fmt.Fprintln(out, agent.digest, agent.size); err != nil {
		return err
	}
	line, err := awaitLine(in, "brine-ssh ")
	if err != nil || line == agentwire.VisitReady {
		return err
	}
	if err := agent.send(out); err != nil {
		return err
	}
	_, err = awaitLine(in, agentwire.VisitReady)
	return err
}

// awaitLine skips to the line with a prefix.
func awaitLine(in *bufio.Reader, prefix string) (string, error) {
	for skipped := 0; skipped < maxGreeting; {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return "", errors.New("the host ended the session")
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
		if text := strings.TrimSpace(string(line)); strings.HasPrefix(text, prefix) {
			return text, nil
		}
		skipped += len(line)
	}
	return "", fmt.Errorf("the host printed over %d KiB first: quieten the user's login scripts", maxGreeting>>10)
}

// explain ends the session, and adds to an error what the host has said.
func (s *session) explain(err error) error {
	s.ssh.Close()
	select {
	case text := <-s.complaint:
		if text != "" {
			return fmt.Errorf("%w; it said: %s", err, text)
		}
	case <-time.After(complaintWait):
	}
	return err
}
