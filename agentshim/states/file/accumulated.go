package file

import (
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/state"
)

type accumulatedArgs struct {
	Name     string `arg:"name,required" help:"The key under which a template finds the text, in the variable accumulator."`
	Filename string `arg:"filename,required" help:"The file that the text is for."`
	Text     any    `arg:"text,required" help:"The text, or a list of texts."`
}

// accumulators hold what file.accumulated has gathered during one job.
type accumulators struct {
	mu  sync.Mutex
	all []*accumulator
}

type accumulator struct {
	file, name string
	texts      []any
	users      []string // the states that it names in require_in and watch_in
}

type accumulatorsKey struct{}

func accumulatorsOf(c *state.Call) *accumulators {
	found, _ := c.Memory.LoadOrStore(accumulatorsKey{}, &accumulators{})
	return found.(*accumulators)
}

// planAccumulated acts at once: it changes nothing on the host, and a preview
// of the file needs the text too.
func planAccumulated(c *state.Call, a accumulatedArgs) (state.Plan, error) {
	if a.Text == nil {
		return state.Plan{}, state.Failf("No text supplied for accumulator")
	}
	var users []string
	for _, item := range slices.Concat(value.Listed(c.Chunk.Low.Get("require_in")), value.Listed(c.Chunk.Low.Get("watch_in"))) {
		if ref, ok := compile.ParseRef(item); ok {
			users = append(users, ref.Name)
		}
	}
	if users == nil {
		return state.Plan{}, state.Failf("Orphaned accumulator %s in %s:%s", a.Name, c.Chunk.SLS, c.Chunk.ID)
	}
	if !accumulatorsOf(c).add(a, users) {
		return state.Plan{}, nil
	}
	return state.Settled("Accumulator %s for file %s was charged by text", a.Name, a.Filename), nil
}

func (s *accumulators) add(a accumulatedArgs, users []string) (charged bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.all, func(one *accumulator) bool { return one.file == a.Filename && one.name == a.Name })
	if i < 0 {
		i, s.all = len(s.all), append(s.all, &accumulator{file: a.Filename, name: a.Name})
	}
	one := s.all[i]
	one.users = append(one.users, users...)
	for _, text := range value.Listed(a.Text) {
		if !value.Contains(one.texts, text) {
			one.texts, charged = append(one.texts, text), true
		}
	}
	return charged
}

// texts gives a file's texts by name: of the accumulators that name one of users
// or, if none does, of all.
func (s *accumulators) texts(file string, users ...string) *value.Map {
	s.mu.Lock()
	defer s.mu.Unlock()
	all, own := &value.Map{}, &value.Map{}
	for _, one := range s.all {
		if one.file != file {
			continue
		}
		texts := value.NewList(slices.Clone(one.texts)...)
		all.Set(one.name, texts)
		if slices.ContainsFunc(users, func(user string) bool { return slices.Contains(one.users, user) }) {
			own.Set(one.name, texts)
		}
	}
	if own.Len() > 0 {
		return own
	}
	return all
}
