package modules

import (
	"fmt"
	"os"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type getenvArgs struct {
	Key     string `arg:"key,required" help:"Name of a variable."`
	Default any    `arg:"default" default:"" help:"What to return if it is not set."`
}

type hasenvArgs struct {
	Key   string `arg:"key,required" help:"Name of a variable."`
	Value any    `arg:"value" help:"Value that it must have."`
}

type envItemArgs struct {
	Keys    any `arg:"keys,required" help:"Names of variables."`
	Default any `arg:"default" default:"" help:"What to return for one that is not set."`
}

type setenvArgs struct {
	Environ     *value.Map `arg:"environ,required" help:"Variables, each with text or False."`
	FalseUnsets bool       `arg:"false_unsets" help:"Remove those that are False, in place of making them empty."`
	ClearAll    bool       `arg:"clear_all" help:"Treat all others as False."`
	Lasting     bool       `arg:"update_minion" help:"Also set them for the agent's later jobs."`
}

type envSetvalArgs struct {
	Key         string `arg:"key,required" help:"Name of a variable."`
	Value       any    `arg:"val,required" help:"Text, or False."`
	FalseUnsets bool   `arg:"false_unsets" help:"With False, remove it in place of making it empty."`
}

func environFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("environ.setenv", "Set environment variables for the rest of the job.", setenv),
		funcs.Define("environ.setval", "Set an environment variable for the rest of the job.", func(c *funcs.Call, a envSetvalArgs) (any, error) {
			set, err := setenv(c, setenvArgs{Environ: value.MapOf(a.Key, a.Value), FalseUnsets: a.FalseUnsets})
			changed, _ := set.(*value.Map)
			return changed.Get(a.Key), err
		}),
		funcs.Define("environ.get", "Return an environment variable.", func(c *funcs.Call, a getenvArgs) (any, error) {
			return getenv(c, a.Key, a.Default), nil
		}),
		funcs.Define("environ.has_value", "Tell whether an environment variable is set.", func(c *funcs.Call, a hasenvArgs) (any, error) {
			text, ok := hostcmd.Getenv(c, a.Key)
			return ok && (a.Value == nil || a.Value == text), nil
		}),
		funcs.Define("environ.item", "Return some environment variables.", func(c *funcs.Call, a envItemArgs) (any, error) {
			found := &value.Map{}
			for _, key := range funcs.Words(a.Keys) {
				found.Set(key, getenv(c, key, a.Default))
			}
			return found, nil
		}),
		funcs.Define("environ.items", "Return every environment variable.", func(c *funcs.Call, _ funcs.None) (any, error) {
			found := &value.Map{}
			for _, setting := range hostcmd.Environ(c) {
				key, text, _ := strings.Cut(setting, "=")
				found.Set(key, text)
			}
			return found, nil
		}),
	}
}

func getenv(c *funcs.Call, key string, fallback any) any {
	if text, ok := hostcmd.Getenv(c, key); ok {
		return text
	}
	return fallback
}

func setenv(c *funcs.Call, a setenvArgs) (any, error) {
	wanted := a.Environ.Clone()
	for _, setting := range hostcmd.Environ(c) {
		if name, _, _ := strings.Cut(setting, "="); a.ClearAll && !wanted.Has(name) {
			wanted.Set(name, false)
		}
	}
	for key, v := range wanted.All() {
		text, isText := v.(string)
		if name := value.Str(key); !isText && v != false || name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(text, "\x00") {
			return nil, fmt.Errorf("the variable %q must have a name without '=', and text or False for its value", name)
		}
	}
	set := &value.Map{}
	for key, v := range wanted.All() {
		name := value.Str(key)
		text, _ := v.(string)
		if v == false && a.FalseUnsets {
			set.Set(name, nil)
			if hostcmd.Unsetenv(c, name); a.Lasting {
				_ = os.Unsetenv(name) // the name has been checked
			}
			continue
		}
		set.Set(name, text)
		if hostcmd.Setenv(c, name, text); a.Lasting {
			_ = os.Setenv(name, text)
		}
	}
	return set, nil
}
