package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/netdevice/driver"
)

// MaxOutput is the most text, in bytes, that one command may print.
const MaxOutput = 32 << 20

// A line that looks like an unexpected prompt or a question may be output that
// is still arriving. It is acted on once the device has been silent for so long.
const (
	promptPause   = 200 * time.Millisecond
	questionPause = 2 * time.Second
)

var (
	pager    = lazy.Regexp(`(?i)^(?:<?-+ ?\(?more[^-]{0,40}-+>?|press any key to continue.{0,40})$`)
	question = lazy.Regexp(`(?i)(?:\[confirm\]|[\[(]y(?:es)?[/,]no?(?:/\w+)?[\])].{0,10}|\]\?|\? ?\[\w*\]:?|password:)$`)
	password = lazy.Regexp(`(?i)password(?: for \S+)?:$`)
)

// Answer is a reply to a question that a command is known to ask. It is given once.
type Answer struct {
	Question func() *regexp.Regexp
	Reply    string
}

// Confirm agrees where IOS asks whether a command was meant.
var Confirm = Answer{Question: lazy.Regexp(`\[confirm\]$`)}

// exchange is one line typed, and what comes back up to the next prompt.
type exchange struct {
	typed   string
	answers []Answer
	// until, if set, also ends the exchange when it matches the text so far.
	until *regexp.Regexp
	// anyPrompt says that the line may change the prompt. It suits short answers only.
	anyPrompt bool
	// login says that nothing is typed, and banners come first.
	login bool
	// enabling says that a password asked for beyond the answers means a wrong secret.
	enabling bool
	extra    time.Duration
	// stopAfter, if set, is the time from the first line of output until Ctrl-C is pressed.
	stopAfter time.Duration

	screen
	received int
	nudged   string
}

// run makes an exchange. If it fails, the device's state is unknown, so the session ends.
func (s *Session) run(ctx context.Context, x *exchange) (output string, err error) {
	if err := context.Cause(ctx); err != nil {
		return "", err
	}
	err = s.conn.Within(ctx, x.extra, func() error {
		if !x.login {
			x.expectEcho(x.typed)
			if err := s.send(x.typed + "\n"); err != nil {
				return err
			}
		}
		output, err = s.await(x)
		return err
	})
	if err != nil {
		s.Close()
		if last := x.lastLine(); last != "" && x.login {
			err = fmt.Errorf("%w; its last line was %q, so check proxy:driver", err, last)
		} else if last != "" && errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("%w; its last line was %q", err, confmask.Mask(last))
		}
	}
	return output, err
}

func (s *Session) send(text string) error {
	_, err := io.WriteString(s.terminal, text)
	return err
}

func (s *Session) await(x *exchange) (string, error) {
	var pause, stop <-chan time.Time
	for {
		select {
		case data, ok := <-s.output:
			if !ok {
				return "", io.EOF
			}
			if x.received += len(data); x.received > MaxOutput {
				return "", fmt.Errorf("the output is longer than %d MiB; ask for less", MaxOutput>>20)
			}
			x.write(data)
			if output, done := s.finished(x); done {
				return output, nil
			}
			if stop == nil && x.stopAfter > 0 && x.line > 0 {
				stop = time.After(x.stopAfter)
			}
			wait, err := s.react(x)
			if err != nil {
				return "", err
			}
			if pause = nil; wait > 0 {
				pause = time.After(wait)
			}
		case <-stop:
			if err := s.send("\x03"); err != nil {
				return "", err
			}
		case <-pause:
			if err := s.paused(x); err != nil {
				return "", err
			}
		}
	}
}

// paused acts on a silence after what looks like a question or a prompt.
func (s *Session) paused(x *exchange) error {
	if last := x.lastLine(); question().MatchString(last) {
		return fmt.Errorf("the device asked %q, and Brine answers no questions; use a form of the command that asks none", last)
	}
	return s.nudge(x)
}

// finished returns the output if the device is at a prompt. A prompt other than
// the last one counts once it has come twice, which nudge brings about.
func (s *Session) finished(x *exchange) (string, bool) {
	if x.until != nil && x.until.Match(x.text) {
		return string(x.text), true
	}
	if last := x.lastLine(); last == "" || question().MatchString(last) {
		return "", false
	}
	prompt, mode := s.platform.match(x.tail())
	if mode == nil {
		return "", false
	}
	body := bytes.TrimSuffix(bytes.TrimRight(x.text, " \t"), []byte(prompt))
	repeated := false
	if x.nudged != "" {
		if before, ok := bytes.CutSuffix(bytes.TrimRight(body, " \n"), []byte(prompt)); ok {
			body, repeated = before, true
		}
	}
	if !repeated && !x.anyPrompt && prompt != s.prompt {
		return "", false
	}
	s.prompt, s.mode = prompt, mode
	return strings.TrimRight(string(body), "\n"), true
}

// react turns pages and answers known questions. It returns how long a silence would be significant.
func (s *Session) react(x *exchange) (time.Duration, error) {
	last := x.lastLine()
	if last == "" {
		return 0, nil
	}
	if pager().MatchString(last) {
		x.eraseLine()
		return 0, s.send(" ")
	}
	for i, a := range x.answers {
		if a.Question().MatchString(last) {
			x.answers = append(x.answers[:i:i], x.answers[i+1:]...)
			x.eraseLine()
			return 0, s.send(a.Reply + "\n")
		}
	}
	if x.enabling && password().MatchString(last) {
		return 0, errSecret
	}
	if question().MatchString(last) {
		return questionPause, nil
	}
	if _, mode := s.platform.match(x.tail()); mode == nil {
		return 0, nil
	} else if x.login {
		return 0, s.nudge(x)
	}
	return promptPause, nil
}

// nudge presses Enter, once for each line that looks like a prompt: a real one then comes again.
func (s *Session) nudge(x *exchange) error {
	last := x.lastLine()
	if x.nudged == last {
		return nil
	}
	x.nudged = last
	return s.send("\n")
}

var errSecret = fmt.Errorf("%w: the enable secret is wrong or missing; set optional_args:secret", driver.ErrLogin)

// CheckCommand refuses a command that is too long, or has a line break, a `?` or another byte that is more than text.
func CheckCommand(command string) error { return checkLine(command, false) }

// checkLine refuses what a line editor would act on: it would end the line, ask for help or edit it.
func checkLine(line string, quoting bool) error {
	const limit = 4000
	if len(line) > limit {
		return fmt.Errorf("a line has %d bytes, and the limit is %d", len(line), limit)
	}
	for _, r := range line {
		if r < ' ' || r == 0x7f || !quoting && (r == '?' || r > 0x7f) {
			return fmt.Errorf("nothing was sent: the device's command line would act on a %q in %q; remove it", r, confmask.Mask(line))
		}
	}
	return nil
}

// quote puts Ctrl-V before each byte that a line editor would act on.
func quote(line string) string {
	var quoted []byte
	for _, b := range []byte(line) {
		if b == '?' || b > 0x7f {
			quoted = append(quoted, 0x16)
		}
		quoted = append(quoted, b)
	}
	return string(quoted)
}
