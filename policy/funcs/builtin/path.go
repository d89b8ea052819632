package builtin

import (
	"path"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type pathArgs struct {
	Path string `arg:"path,required" help:"A path with forward slashes."`
}

type joinArgs struct {
	Parts []any `arg:"args,rest" help:"Parts of a path; an absolute one starts it anew."`
}

func pathFuncs() []*funcs.Func {
	of := func(name, doc string, derive func(string) string) *funcs.Func {
		return funcs.Define(name, doc, func(_ *funcs.Call, a pathArgs) (any, error) { return derive(a.Path), nil })
	}
	return []*funcs.Func{
		of("file.basename", "Return what follows a path's last slash.", func(p string) string {
			_, name := path.Split(p)
			return name
		}),
		of("file.dirname", "Return what comes before a path's last slash.", func(p string) string {
			dir, _ := path.Split(p)
			if trimmed := strings.TrimRight(dir, "/"); trimmed != "" {
				return trimmed
			}
			return dir
		}),
		of("file.normpath", "Return a path without needless slashes and dots.", func(p string) string {
			if strings.HasPrefix(p, "//") && !strings.HasPrefix(p, "///") { // POSIX gives exactly two a meaning
				return "/" + path.Clean(p)
			}
			return path.Clean(p)
		}),
		funcs.Define("file.join", "Join the parts of a path.", func(_ *funcs.Call, a joinArgs) (any, error) {
			joined := ""
			for _, part := range value.StrEach(a.Parts) {
				switch {
				case strings.HasPrefix(part, "/"):
					joined = part
				case joined == "" || strings.HasSuffix(joined, "/"):
					joined += part
				default:
					joined += "/" + part
				}
			}
			return joined, nil
		}),
	}
}
