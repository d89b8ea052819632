package file

import (
	"os"

	"github.com/brinemesh/brine/policy/funcs"
)

type tempArgs struct {
	Suffix string `arg:"suffix" help:"The end of its name."`
	Prefix string `arg:"prefix" default:"tmp" help:"The start of its name."`
	Parent string `arg:"parent" help:"The folder to make it in; the system's unless given."`
}

func tempFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("temp.dir", "Make a private folder, and return its path.", func(_ *funcs.Call, a tempArgs) (any, error) {
			return os.MkdirTemp(a.Parent, a.Prefix+"*"+a.Suffix)
		}),
		funcs.Define("temp.file", "Make a private file, and return its path.", func(_ *funcs.Call, a tempArgs) (any, error) {
			f, err := os.CreateTemp(a.Parent, a.Prefix+"*"+a.Suffix)
			if err != nil {
				return nil, err
			}
			return f.Name(), f.Close()
		}),
	}
}
