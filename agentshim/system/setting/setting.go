// Package setting holds a host's choices of time zone, locale, alternatives and
// debconf's answers: Salt's modules of those names, as [Funcs] and [States].
package setting

import (
	"slices"

	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("timezone.system", "Set the time zone.", planZone),
		state.Define("locale.present", "Generate a locale.", planLocale),
		state.Define("locale.system", "Set the system's locale.", planSystemLocale),
		state.Define("debconf.set", "Answer a package's questions.", planAnswers),
		state.Define("debconf.set_file", "Load a file of answers to packages' questions.", planAnswerFile),
		state.Define("alternatives.install", "Offer a program as an alternative.", planAlternative),
		state.Define("alternatives.remove", "Withdraw an alternative.", planNoAlternative),
		state.Define("alternatives.set", "Choose an alternative.", planChoice),
		state.Define("alternatives.auto", "Let priority choose among alternatives.", planAuto),
	}
}

// Funcs returns the execution functions of this package.
func Funcs() []*funcs.Func {
	return slices.Concat(zoneFuncs(), localeFuncs(), debconfFuncs(), alternativesFuncs())
}
