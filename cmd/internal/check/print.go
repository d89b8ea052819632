package check

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/policy/lint"
)

// outcome is what --json prints.
type outcome struct {
	Version  int              `json:"version"`
	OK       bool             `json:"ok"`
	Errors   int              `json:"errors"`
	Warnings int              `json:"warnings"`
	States   map[string]state `json:"states"`
	Findings []lint.Finding   `json:"findings"`
}

func (o *options) summarise(report *lint.Report) *outcome {
	result := &outcome{Version: 1, Findings: []lint.Finding{}}
	for _, f := range report.Findings() {
		switch {
		case f.Severity == lint.Error:
			result.Errors++
		case slices.Contains(o.ignore, f.Kind):
			continue
		default:
			result.Warnings++
		}
		result.Findings = append(result.Findings, f)
	}
	result.OK = result.Errors == 0 && (result.Warnings == 0 || !o.strict)
	return result
}

func (r *outcome) print(w io.Writer, o *options) error {
	if o.json {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	var text strings.Builder
	for _, f := range r.Findings {
		detail := *f.Detail
		detail.File = o.path(f.Tree, f.File)
		detail.Via = slices.Clone(detail.Via)
		for i, at := range detail.Via {
			detail.Via[i].File = o.path(f.Tree, at.File)
		}
		detail.Err = fmt.Errorf("%s: %s [%s]", f.Severity, f.Message, f.Kind)
		text.WriteString(detail.Error() + "\n")
	}
	text.WriteString(r.risks(o) + r.summary(o))
	_, err := io.WriteString(w, outputter.Plain(text.String()))
	return err
}

func (r *outcome) summary(o *options) string {
	count := map[lint.Status]int{}
	for _, sls := range r.States {
		count[sls.Status]++
	}
	text := fmt.Sprintf("%d SLS: %d compiled, %d failed, %d unchecked; %s, %s.\n",
		len(r.States), count[lint.OK], count[lint.Failed], count[lint.Unchecked], plural(r.Errors, "error"), plural(r.Warnings, "warning"))
	if o.agent {
		text += r.agentSummary()
	}
	for _, source := range []struct{ name, given string }{{"pillar", o.pillar}, {"grains", o.grains}} {
		if source.given == "" && slices.ContainsFunc(r.Findings, func(f lint.Finding) bool {
			return f.Kind == lint.KindRender && strings.Contains(f.Detail.Source, source.name)
		}) {
			text += fmt.Sprintf("hint: templates read %[1]s that this check lacks; give a node's with --%[1]s\n", source.name)
		}
	}
	return text
}

func (r *outcome) agentSummary() string {
	var files []string
	for _, f := range r.Findings {
		if f.Kind == lint.KindAgent && !slices.Contains(files, f.File) {
			files = append(files, f.File)
		}
	}
	if files == nil {
		return "The agent can run all that was compiled.\n"
	}
	return "Keep salt-minion on hosts that use: " + strings.Join(files, ", ") + "\n"
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// path gives a file as an editor finds it from the working folder.
func (o *options) path(tree, file string) string {
	if tree == "pillar" {
		return filepath.Join(o.pillar, file)
	}
	for _, root := range append([]string{o.states}, o.roots...) {
		if exists(root, file) {
			return filepath.Join(root, file)
		}
	}
	return file
}
