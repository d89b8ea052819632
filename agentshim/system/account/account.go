// Package account changes users, groups and passwords with the tools of the
// shadow suite: Salt's modules user, group and shadow, as [Funcs] and [States].
package account

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

const redacted = "XXX-REDACTED-XXX"

// Funcs returns the execution functions of this package.
func Funcs() []*funcs.Func { return slices.Concat(userFuncs(), groupFuncs(), shadowFuncs()) }

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("user.present", "Create a user, or bring one into line.", planUser),
		state.Define("user.absent", "Remove a user.", planNoUser),
		state.Define("group.present", "Create a group, or bring one into line.", planGroup),
		state.Define("group.absent", "Remove a group.", planNoGroup),
	}
}

type nameArgs struct {
	Name string `arg:"name,required" help:"Name of the account."`
}

type localArgs struct {
	Local bool `arg:"local,keyword" help:"Only False is supported: the tools of libuser are not used."`
}

// Check implements [state.Checker].
func (a localArgs) Check() error {
	if a.Local {
		return errors.New("'local: True' is not supported; leave it out to use useradd and groupadd")
	}
	return nil
}

// run runs a tool on an account, whose name comes last.
func run(c *funcs.Call, name string, words ...string) error {
	if err := hostcmd.CheckNames(name); err != nil {
		return err
	}
	return hostcmd.Do(c, append(words, name)...)
}

// attempt is for a state's changes, which it checks afterwards: it only logs a
// tool's refusal.
func attempt(c *funcs.Call, err error) error {
	_, err = hostcmd.Outcome(c.Apart(), err)
	return err
}

// withCause is Salt's comment on a failure. What the tool said becomes a warning.
func withCause(cause error, format string, args ...any) (state.Report, error) {
	return state.Report{Warnings: []string{cause.Error()}}, fmt.Errorf(format, args...)
}

func findUser(c *funcs.Call, name string) (accounts.User, bool) {
	user, ok := accounts.DB{}.User(c.Ctx, name)
	return user, ok && user.Name == name
}

func findGroup(c *funcs.Call, name string) (accounts.Group, bool) {
	group, ok := accounts.DB{}.Group(c.Ctx, name)
	return group, ok && group.Name == name
}

// info is what user.info or group.info says.
func info(c *funcs.Call, kind, name string) (*value.Map, error) {
	returned, err := c.Invoke(kind+".info", []any{name}, nil)
	described, _ := returned.(*value.Map)
	return described, err
}

// listing shows changes as Salt's comments do, one on each line.
func listing(changes *value.Map) string {
	var text strings.Builder
	for key, v := range changes.All() {
		fmt.Fprintf(&text, "%s: %s\n", key, value.Str(v))
	}
	return text.String()
}

func decimal(id uint32) string { return strconv.FormatUint(uint64(id), 10) }

// words reads a list, or names with commas between them.
func words(v any) []string {
	return slices.DeleteFunc(funcs.Words(v), func(word string) bool { return word == "" })
}

func without(all, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(unwanted, s) })
}

func sameSet(a, b []string) bool { return len(without(a, b))+len(without(b, a)) == 0 }
