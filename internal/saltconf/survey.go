package saltconf

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

// What Brine makes of an option that is set.
const (
	Honoured = "honoured"
	Harmless = "harmless"
	Blocking = "blocking"
	OwnData  = "own" // not an option: only templates and plugins see it
)

// Verdict is what Brine makes of one key in a config.
type Verdict struct {
	Option string `json:"option"`
	Class  string `json:"class"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Note   string `json:"note,omitempty"`
}

// SurveyMaster judges each key that a master's files set. It also gives the config
// as it would be without the blocking ones, and without those named in leaveOut.
func SurveyMaster(dir string, leaveOut []string, settings ...Setting) ([]Verdict, *Master, error) {
	config, err := new(reader).read(dir, "master", settings)
	if err != nil {
		return nil, nil, err
	}
	blocked := map[string]string{}
	for {
		m, err := masterFrom(config.without(slices.Collect(maps.Keys(blocked))))
		if err == nil {
			verdicts := config.judge(blocked, m.Warnings)
			m, err = masterFrom(config.without(slices.AppendSeq(slices.Clone(leaveOut), maps.Keys(blocked))))
			return verdicts, m, err
		}
		before := len(blocked)
		for _, fault := range faultsIn(err) {
			if config.IsSet(fault.Key) && blocked[fault.Key] == "" {
				blocked[fault.Key] = fault.Msg
			}
		}
		if len(blocked) == before {
			return nil, nil, err
		}
	}
}

func (c *Config) without(keys []string) Config {
	rest := Config{Dir: c.Dir, Opts: value.Copy(c.Opts).(*value.Map), Warnings: slices.Clone(c.Warnings), origins: maps.Clone(c.origins)}
	for _, key := range keys {
		rest.Opts.Delete(key)
		delete(rest.origins, key)
	}
	return rest
}

// faultsIn takes joined errors apart.
func faultsIn(err error) (faults []*Error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, inner := range joined.Unwrap() {
			faults = append(faults, faultsIn(inner)...)
		}
	} else if fault, ok := errors.AsType[*Error](err); ok {
		faults = append(faults, fault)
	}
	return faults
}

func (c *Config) judge(blocked map[string]string, warnings []error) (verdicts []Verdict) {
	known, warned := maps.Collect(masterCatalogue().all()), map[string]string{}
	for _, fault := range faultsIn(errors.Join(warnings...)) {
		warned[fault.Key] = fault.Msg
	}
	for name, origin := range c.origins {
		if origin == nil {
			continue // a flag gave it
		}
		v := Verdict{Option: name, Class: Honoured, File: origin.path, Line: origin.line(name), Note: warned[name]}
		switch e, isOption := known[name]; {
		case blocked[name] != "":
			v.Class, v.Note = Blocking, blocked[name]
		case !isOption:
			v.Class = OwnData
		case e.class == ignored:
			v.Class, v.Note = Harmless, e.why
		case e.class == refused:
			v.Class, v.Note = Harmless, "It has the value that Brine acts on anyway."
		}
		verdicts = append(verdicts, v)
	}
	slices.SortFunc(verdicts, func(a, b Verdict) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Option, b.Option))
	})
	return verdicts
}
