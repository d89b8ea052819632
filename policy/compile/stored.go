package compile

import (
	"github.com/brinemesh/brine/internal/value"
)

// StoredStep is a [Step] as plain data, so that a run can be taken up elsewhere.
type StoredStep struct {
	Low     value.Packed `cbor:"1,keyasint"`
	Preview bool         `cbor:"2,keyasint,omitempty"`
	Needs   []StoredNeed `cbor:"3,keyasint,omitempty"`
}

// StoredNeed is a [Need] on the earlier step with that index.
type StoredNeed struct {
	Step int  `cbor:"1,keyasint"`
	Kind Kind `cbor:"2,keyasint"`
}

// Store gives what [Restore] needs to make the plan again.
func (p *Plan) Store() (stored []StoredStep, err error) {
	index := map[*Step]int{}
	for i, step := range p.Steps {
		s := StoredStep{Preview: step.Preview}
		if s.Low, err = value.Pack(step.Low); err != nil {
			return nil, err
		}
		for _, n := range step.Needs {
			s.Needs = append(s.Needs, StoredNeed{index[n.Step], n.Kind})
		}
		index[step], stored = i, append(stored, s)
	}
	return stored, nil
}

// Restore makes a plan that can be run. Its chunks cannot tell their places in the source.
func Restore(stored []StoredStep) (*Plan, error) {
	plan, byTag := &Plan{}, map[string]*Chunk{}
	var chunks []*Chunk
	for _, s := range stored {
		low, err := s.Low.Map()
		if err != nil {
			return nil, err
		}
		c := newChunk(restoredState(low), nil, low, low.Text("fun"))
		if byTag[c.Tag()] == nil { // a preview shares its chunk with the real step
			byTag[c.Tag()], chunks = c, append(chunks, c)
		}
		step := &Step{Chunk: byTag[c.Tag()], Preview: s.Preview}
		for _, n := range s.Needs {
			step.Needs = append(step.Needs, Need{plan.Steps[n.Step], n.Kind})
		}
		plan.Steps = append(plan.Steps, step)
	}
	plan.Index = NewIndex(chunks)
	return plan, nil
}

// restoredState holds what an index needs of a state.
func restoredState(low *value.Map) *state {
	s := &state{}
	for _, sls := range value.Strings(low.Get("__sls_included_from__")) {
		s.includer = &includer{sls: sls, next: s.includer}
	}
	return s
}
