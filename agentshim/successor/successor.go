// Package successor puts a new build of the agent in the place of the one that runs.
//
// [Stage] fetches and checks it. [Successor.Try] has it connect once, as a child
// of this process, and only then does [Successor.TakeOver] replace the program on
// disk. So whatever fails or is killed before that, the old agent starts again.
//
// Releases replace each other in both directions, so two things must never change:
// the lines of --versions-report that [Stage] reads, and the terms of [Trial].
package successor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/proc"
)

// Platform is this host's, as the builds of a release are named.
const Platform = runtime.GOOS + "-" + runtime.GOARCH

const reportWithin = 30 * time.Second

// Build describes the agent that is wanted.
type Build struct{ Version, SHA256 string }

// Successor is a checked build that lies beside the program it is to replace.
type Successor struct {
	Build
	program, staged string
	patience        time.Duration
}

// Stage saves content beside program, if it is the build that is wanted. The build
// will have patience to connect.
func Stage(ctx context.Context, program string, wanted Build, content io.Reader, patience time.Duration) (*Successor, error) {
	s := &Successor{Build: wanted, program: program, staged: program + ".new", patience: patience}
	old, err := os.Stat(program)
	if err != nil {
		return nil, err
	}
	err = datadir.WriteWith(s.staged, old.Mode().Perm(), func(w io.Writer) error {
		hash := sha256.New()
		if _, err := io.Copy(io.MultiWriter(w, hash), content); err != nil {
			return err
		}
		if sum := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(sum, wanted.SHA256) {
			return fmt.Errorf("its checksum is %s, not %.64s", sum, wanted.SHA256)
		}
		return nil
	})
	if err == nil {
		err = s.question(ctx)
	}
	if err != nil {
		s.Discard()
		return nil, err
	}
	return s, nil
}

// question has the build say what it is. That it runs is not enough: a host may emulate other processors.
func (s *Successor) question(ctx context.Context) error {
	report, err := s.run(ctx, []string{"--versions-report"}, nil, reportWithin, "report its version")
	if err != nil {
		return err
	}
	var version, platform string
	for line := range strings.Lines(report) {
		switch words := strings.Fields(line); {
		case len(words) > 1 && words[0] == "Brine:":
			version = words[1]
		case len(words) > 1 && words[0] == "Go:":
			platform = strings.Replace(words[len(words)-1], "/", "-", 1)
		}
	}
	switch {
	case version == "":
		return fmt.Errorf("it is not Brine's agent: it reports %.60q", report)
	case platform != Platform:
		return fmt.Errorf("it is built for %.40s, and this host needs %s", platform, Platform)
	case version != s.Version:
		return fmt.Errorf("it is version %.60s, not %s", version, s.Version)
	}
	return nil
}

// run runs the build to its end, and words a failure by what it was meant to do.
func (s *Successor) run(ctx context.Context, args, env []string, limit time.Duration, task string) (string, error) {
	result, err := proc.Run(ctx, proc.Command{
		Argv: append([]string{s.staged}, args...), Env: append(os.Environ(), env...), Timeout: limit, MergeStderr: true,
	})
	switch {
	case err != nil && ctx.Err() == nil:
		return "", fmt.Errorf("it does not start on this host, which needs a build for %s: %w", Platform, err)
	case result.TimedOut:
		return "", fmt.Errorf("it did not %s within %v%s", task, limit, lastWords(result.Stdout))
	case result.Status != 0:
		return "", fmt.Errorf("it did not %s, and ended with status %d%s", task, result.Status, lastWords(result.Stdout))
	}
	return result.Stdout, err
}

func lastWords(output string) string {
	const kept = 1000
	if output = strings.TrimSpace(output); output == "" {
		return ""
	}
	return ":\n" + strings.ToValidUTF8(output[max(0, len(output)-kept):], "")
}

// Discard removes the build.
func (s *Successor) Discard() { _ = os.Remove(s.staged) } // if it stays, the next one replaces it
