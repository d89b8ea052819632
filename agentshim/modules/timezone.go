package modules

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/brinemesh/brine/policy/funcs"
)

func timezoneFuncs() []*funcs.Func {
	now := func(layout string) func(*funcs.Call, funcs.None) (any, error) {
		return func(*funcs.Call, funcs.None) (any, error) { return time.Now().Format(layout), nil }
	}
	return []*funcs.Func{
		funcs.Define("timezone.get_zone", "Return the name of this host's time zone.", zoneName),
		funcs.Define("timezone.get_zonecode", "Return the time zone's abbreviation.", now("MST")),
		funcs.Define("timezone.get_offset", "Return the offset from UTC, such as +0100.", now("-0700")),
	}
}

func zoneName(*funcs.Call, funcs.None) (any, error) {
	target, _ := os.Readlink("/etc/localtime") // where it is no link, /etc/timezone tells
	if _, name, ok := strings.Cut(target, "zoneinfo/"); ok {
		return name, nil
	}
	if name, err := readFile("/etc/timezone"); err == nil {
		return strings.TrimSpace(name), nil
	}
	return nil, errors.New("the time zone is unknown: /etc/localtime is no link into zoneinfo, and /etc/timezone is missing")
}
