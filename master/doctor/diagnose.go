package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/status"
)

const (
	littleDisk  = 512 << 20
	namesAtMost = 5
)

// report collects findings.
type report []client.Finding

func (r *report) add(severity client.Severity, code, subject, cause, cure string) {
	*r = append(*r, client.Finding{Code: code, Severity: severity, Subject: subject, Cause: cause, Cure: cure})
}

func (r report) has(code, subject string) bool {
	return slices.ContainsFunc(r, func(f client.Finding) bool { return f.Code == code && f.Subject == subject })
}

func (r report) worstFirst() []client.Finding {
	order := []client.Severity{client.SeverityError, client.SeverityWarning, client.SeverityNote}
	slices.SortStableFunc(r, func(a, b client.Finding) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
	return append([]client.Finding{}, r...)
}

// Diagnose lists what the facts show to be amiss, worst first.
func Diagnose(f Facts) []client.Finding {
	r := report(slices.Clone(f.Masters))
	r.disks(f.Vitals)
	if !f.Leads {
		if !r.has("no_quorum", "") {
			r.add(client.SeverityError, "no_quorum", "", "the masters have no leader that answers", "try again in a moment; if it lasts, read the masters' logs")
		}
		r = slices.DeleteFunc(r, func(f client.Finding) bool { return f.Code != "no_quorum" && !strings.HasPrefix(f.Code, "disk_") })
		return r.worstFirst()
	}
	r.sources(f.Vitals)
	if status.HistoryNearlyFull(f.Status) {
		r.add(client.SeverityWarning, "history_full", "", "job history is near its limit, so jobs may go before their age is up", "raise brine_job_bytes, or lower keep_jobs_seconds")
	}
	strays := r.keys(f)
	for _, site := range f.Status.Sites {
		r.site(f, site, strays)
	}
	return r.worstFirst()
}

func (r *report) disks(all map[string]Vitals) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if v := all[name]; v.FreeBytes != nil && *v.FreeBytes < littleDisk && !r.has("disk_full", name) {
			r.add(client.SeverityWarning, "disk_low", name, fmt.Sprintf("%s has %d MiB left for %s", name, *v.FreeBytes>>20, v.Dir),
				"free some space there, or lower brine_job_bytes")
		}
	}
}

func (r *report) sources(all map[string]Vitals) {
	said := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		for _, problem := range all[name].Sources {
			if !said[problem] {
				said[problem] = true
				r.add(client.SeverityWarning, "source_failing", name, problem, "mend what is named; the next scan takes it up")
			}
		}
	}
}

// some names the first few of a list.
func some(names []string) string {
	if len(names) <= namesAtMost {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesAtMost], ", "), len(names)-namesAtMost)
}

func lastHeard(at, now time.Time) string {
	if at.IsZero() {
		return "never heard from"
	}
	return fmt.Sprintf("last heard from %v ago", now.Sub(at).Round(time.Second))
}
