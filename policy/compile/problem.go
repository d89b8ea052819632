package compile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/policy/render"
)

// maxMessages is how many problems are spelt out.
const maxMessages = 100

// Problem is one fault in the states.
type Problem struct {
	Message string
	// Cause is set if a file could not be read or rendered.
	Cause error
	// Missing is set if the fault is a reference to a state that was not loaded.
	Missing *Ref
	// Listed is set for a fault of a top file that is a result of Salt's state.show_top.
	Listed bool

	at place
}

// Located returns the fault with its place, which is empty if it lies in no file.
func (p *Problem) Located() *render.Error {
	if located, ok := errors.AsType[*render.Error](p.Cause); ok {
		return located
	}
	err := errors.New(p.Message)
	if p.Cause != nil {
		err = fmt.Errorf("%s: %w", p.Message, p.Cause)
	}
	at := p.at.position()
	return &render.Error{Position: at, Err: err, Source: p.at.file.Line(at)}
}

// SLS is the one in which the fault lies, if it lies in one.
func (p *Problem) SLS() Name {
	if p.at.file == nil {
		return Name{}
	}
	return p.at.file.Name
}

func (p *Problem) Error() string {
	if p.Cause != nil {
		return p.Message + ": " + p.Cause.Error()
	}
	if located := p.Located(); located.File != "" {
		return located.Error()
	}
	return p.Message
}

func (p *Problem) Unwrap() error { return p.Cause }

// Problems is the error of every step of compiling.
type Problems []*Problem

// ProblemsIn returns the problems that err holds, if any.
func ProblemsIn(err error) Problems {
	problems, _ := errors.AsType[Problems](err)
	return problems
}

func (ps Problems) Error() string { return strings.Join(ps.Messages(), "\n") }

// Messages is the list that Salt's state functions return in place of states.
func (ps Problems) Messages() []string {
	var messages []string
	for _, p := range ps[:min(len(ps), maxMessages)] {
		messages = append(messages, p.Error())
	}
	if more := len(ps) - maxMessages; more > 0 {
		messages = append(messages, fmt.Sprintf("There are %d more problems.", more))
	}
	return messages
}

func (ps *Problems) add(at place, format string, args ...any) {
	*ps = append(*ps, &Problem{Message: fmt.Sprintf(format, args...), at: at})
}

func (ps *Problems) missing(at place, ref Ref, format string, args ...any) {
	*ps = append(*ps, &Problem{Message: fmt.Sprintf(format, args...), Missing: &ref, at: at})
}

func (ps *Problems) failed(at place, message string, cause error) {
	*ps = append(*ps, &Problem{Message: message, Cause: cause, at: at})
}

// err keeps an empty list from becoming an error.
func (ps Problems) err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// place is a path into a rendered file. Working out its line takes a second
// parse of the file, and so waits until someone asks.
type place struct {
	file *File
	path []any
}

func (p place) child(steps ...any) place { return place{p.file, slices.Concat(p.path, steps)} }

func (p place) position() render.Position {
	if p.file == nil {
		return render.Position{}
	}
	if p.file.Result != nil {
		if at, _ := p.file.Result.Origin(p.path...); at.File != "" {
			return at
		}
	}
	return render.Position{File: p.file.Path}
}
