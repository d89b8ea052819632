package modules

import (
	"os"
	"strings"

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

func environFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("environ.get", "Return an environment variable.", func(_ *funcs.Call, a getenvArgs) (any, error) {
			return getenv(a.Key, a.Default), nil
		}),
		funcs.Define("environ.has_value", "Tell whether an environment variable is set.", func(_ *funcs.Call, a hasenvArgs) (any, error) {
			text, ok := os.LookupEnv(a.Key)
			return ok && (a.Value == nil || a.Value == text), nil
		}),
		funcs.Define("environ.item", "Return some environment variables.", func(_ *funcs.Call, a envItemArgs) (any, error) {
			found := &value.Map{}
			for _, key := range funcs.Words(a.Keys) {
				found.Set(key, getenv(key, a.Default))
			}
			return found, nil
		}),
		funcs.Define("environ.items", "Return every environment variable.", func(*funcs.Call, funcs.None) (any, error) {
			found := &value.Map{}
			for _, setting := range os.Environ() {
				key, text, _ := strings.Cut(setting, "=")
				found.Set(key, text)
			}
			return found, nil
		}),
	}
}

func getenv(key string, fallback any) any {
	if text, ok := os.LookupEnv(key); ok {
		return text
	}
	return fallback
}
