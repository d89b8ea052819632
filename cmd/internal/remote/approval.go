package remote

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/master/client"
)

// Awaited is nil unless a job that was just submitted waits for a second person. It then says for what, and how it goes on.
func Awaited(job client.Job) error {
	if job.State != client.AwaitingApproval {
		return nil
	}
	lines := []string{fmt.Sprintf("Job %s awaits approval, and nothing has run. It is red, which needs a second person:", job.JID)}
	for _, finding := range job.Findings {
		if finding.Risk == job.Risk {
			lines = append(lines, "  "+Word(finding.String()))
		}
	}
	return errors.New(strings.Join(append(lines,
		fmt.Sprintf("Until %s, another user can run: brine job approve %s", job.Expires.Local().Format(time.DateTime+" MST"), job.JID),
		"To follow it: brine job watch "+job.JID,
	), "\n"))
}
