package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/netdevice/driver"
)

// Editor is a session in a configuration mode whose prompts look like `r1(config-if)#`.
type Editor struct {
	s   *Session
	top string // the mode that was entered
}

var (
	// complaint matches the answer to a line that was not taken.
	complaint = lazy.Regexp(`(?im)^\s*(?:%|error\b|invalid\b|syntax error|command rejected|command authorization failed|bad mask|inconsistent address)|` +
		`\b(?:already running|mismatch|malformed|failed|cannot|can't|not allowed|not permitted|overlaps with)\b`)
	// remark matches the lines that look like a complaint and are none.
	remark = lazy.Regexp(`(?im)^\s*(?:!|warning\b|note\b|%+ ?(?:warning|info|note|notice|portfast|applying|access vlan does not exist|` +
		`generating|the key modulus|crypto|\w+-[4-7]-\w+:)).*$`)
	// textWanted matches the request for the lines of a banner.
	textWanted = lazy.Regexp(`(?i)enter text message.*\n`)
)

// Configure enters a configuration mode, calls edit, and leaves the mode.
func (s *Session) Configure(ctx context.Context, enter string, edit func(*Editor) error) error {
	if err := checkLine(enter, false); err != nil {
		return err
	}
	output, err := s.run(ctx, &exchange{typed: enter, anyPrompt: true})
	if err != nil {
		return fmt.Errorf("run `%s`: %w", enter, err)
	}
	if s.submode() == "" {
		return &driver.RefusedError{Command: enter, Answer: output}
	}
	err = edit(&Editor{s: s, top: s.submode()})
	if s.Alive() && s.submode() != "" {
		if _, leaveErr := s.run(context.WithoutCancel(ctx), &exchange{typed: "end", anyPrompt: true}); err == nil {
			err = leaveErr
		}
	}
	if s.mode != s.platform.home() {
		s.Close()
	}
	return err
}

// submode is what the prompt has in brackets, such as "config-if".
func (s *Session) submode() string {
	rest, ok := strings.CutSuffix(s.prompt, ")#")
	if i := strings.LastIndexByte(rest, '('); ok && i >= 0 {
		return rest[i+1:]
	}
	return ""
}

// Mode names the mode that the session is in, such as "config-if".
func (e *Editor) Mode() string { return e.s.submode() }

// Leave goes up until it is in one of the modes, or in the one that was entered.
func (e *Editor) Leave(ctx context.Context, modes ...string) error {
	const maxDepth = 8
	for depth := 0; e.Mode() != e.top && !slices.Contains(modes, e.Mode()); depth++ {
		if depth == maxDepth {
			return fmt.Errorf("`exit` does not leave the mode %s", e.Mode())
		}
		if err := e.Line(ctx, "exit"); err != nil {
			return err
		}
	}
	return nil
}

// Check says why [Editor.Line] would not send a line.
func (p *Platform) Check(line string) error {
	header, body, _ := strings.Cut(line, "\n")
	if i := strings.IndexFunc(body, func(r rune) bool { return r < ' ' && r != '\n' || r == 0x7f }); i >= 0 {
		return fmt.Errorf("nothing was sent: the text of `%s` has the control character %q; remove it", header, body[i])
	}
	return checkLine(header, p.Quotes)
}

// Line sends one line of configuration, or a banner with its text on further
// lines. It never leaves the configuration mode, where the next line would be
// run as a command: an `exit` that would is skipped.
func (e *Editor) Line(ctx context.Context, line string) error {
	if err := e.s.platform.Check(line); err != nil {
		return err
	}
	if line == "exit" && e.s.submode() == e.top {
		return nil
	}
	header, body, isText := strings.Cut(line, "\n")
	x := &exchange{typed: quote(header), anyPrompt: true}
	if isText {
		x.until = textWanted()
	} else if strings.HasPrefix(line, "no ") {
		x.answers = []Answer{Confirm}
	}
	output, err := e.s.run(ctx, x)
	if err == nil && isText {
		if !textWanted().MatchString(output) {
			return &driver.RefusedError{Command: header, Answer: output}
		}
		output, err = e.s.run(ctx, &exchange{typed: body, anyPrompt: true})
	}
	switch {
	case err != nil:
		return fmt.Errorf("send `%s`: %w", confmask.Mask(header), err)
	case complaint().MatchString(remark().ReplaceAllString(output, "")) || e.s.platform.failed(output):
		return &driver.RefusedError{Command: header, Answer: output}
	case e.s.submode() == "":
		return errors.New(confmask.Mask("`" + header + "` leaves the configuration mode; remove it"))
	}
	return nil
}

// Run runs a command that may print much or leave the mode, and returns its output.
func (e *Editor) Run(ctx context.Context, command string, leaves bool) (string, error) {
	output, err := e.s.run(ctx, &exchange{typed: command, anyPrompt: leaves})
	if err != nil {
		return "", fmt.Errorf("run `%s`: %w", command, err)
	}
	if e.s.platform.failed(output) || leaves && complaint().MatchString(remark().ReplaceAllString(output, "")) {
		return "", &driver.RefusedError{Command: command, Answer: output}
	}
	return output, nil
}
