package state

import "github.com/brinemesh/brine/internal/value"

// Simple is the plan of a state that makes one change, and knows beforehand what
// it will report. Its preview has only a comment.
func Simple(preview, done string, changes *value.Map, do func() error) Plan {
	return Plan{Report: Report{Comment: preview}, Apply: func() (Report, error) {
		if err := do(); err != nil {
			return Report{}, err
		}
		return Report{Comment: done, Changes: changes}, nil
	}}
}
