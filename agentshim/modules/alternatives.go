package modules

import (
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/policy/funcs"
)

type alternativeArgs struct {
	nameArgs
	Path string `arg:"path,required" help:"Program that it should be."`
}

func alternativesFuncs() []*funcs.Func {
	current := func(name string) any {
		if target, err := os.Readlink(filepath.Join("/etc/alternatives", name)); err == nil {
			return target
		}
		return false
	}
	return []*funcs.Func{
		funcs.Define("alternatives.show_current", "Return the program that an alternative points to, or False.", func(_ *funcs.Call, a nameArgs) (any, error) {
			return current(a.Name), nil
		}),
		funcs.Define("alternatives.check_installed", "Tell whether an alternative points to a program.", func(_ *funcs.Call, a alternativeArgs) (any, error) {
			return current(a.Name) == a.Path, nil
		}),
	}
}
