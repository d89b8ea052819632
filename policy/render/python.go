package render

import "github.com/brinemesh/brine/internal/value"

// pythonFunction is the renderer py, on the nodes that have it. A master has not.
const pythonFunction = "extension.render"

func (j *job) runsPython() bool { return j.Functions != nil && j.Functions.Has(pythonFunction) }

func (j *job) runPython() (err error) {
	context := j.variables()
	for _, name := range []string{"grains", "pillar", "opts"} {
		context.Delete(name) // the function has them
	}
	if j.Data, err = j.Functions.Call(pythonFunction, []any{j.text.Text, context}, nil); err != nil {
		return j.fault(err)
	}
	if j.Data == nil {
		j.Data = &value.Map{}
	}
	return nil
}
