package file

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/policy/funcs"
)

type readArgs struct {
	pathArgs
	Binary bool `arg:"binary" help:"Return bytes, not text."`
}

type hashArgs struct {
	pathArgs
	Form string `arg:"form" default:"sha256" help:"Type of hash."`
}

type checkHashArgs struct {
	pathArgs
	Hash string `arg:"file_hash,required" help:"Hash in hex, perhaps after its type and : or =."`
}

type digestFileArgs struct {
	Path     string `arg:"infile,required" help:"Path on this host."`
	Checksum string `arg:"checksum" default:"md5" help:"Type of hash."`
}

type containsArgs struct {
	pathArgs
	Text string `arg:"text,required" help:"Text to find."`
}

type containsRegexArgs struct {
	pathArgs
	Regex string `arg:"regex,required" help:"Expression to find within a line."`
	Lchar string `arg:"lchar" help:"Characters to drop from the start of each line."`
}

type searchArgs struct {
	pathArgs
	Pattern       string `arg:"pattern,required" help:"Expression to find."`
	Flags         any    `arg:"flags" default:"8" help:"Flags of Python's re, as a number or a list of names."`
	IgnoreMissing bool   `arg:"ignore_if_missing,keyword" help:"Return False if the file does not exist."`
	Multiline     bool   `arg:"multiline,keyword" help:"Add the flag MULTILINE."`
}

func contentFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("file.read", "Return a file's content.", func(c *funcs.Call, a readArgs) (any, error) {
			text, err := hostfs.Read(a.expanded(c.Ctx))
			if a.Binary {
				return []byte(text), err
			}
			return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), err
		}),
		funcs.Define("file.get_hash", "Return the hash of a file.", func(c *funcs.Call, a hashArgs) (any, error) {
			return hostfs.Hash(a.expanded(c.Ctx), a.Form)
		}),
		funcs.Define("file.get_sum", "Return the hash of a file, or 'File not found'.", func(c *funcs.Call, a hashArgs) (any, error) {
			if !hostfs.IsFile(a.expanded(c.Ctx)) {
				return "File not found", nil
			}
			return hostfs.Hash(a.expanded(c.Ctx), a.Form)
		}),
		funcs.Define("hashutil.digest_file", "Return the hash of a file.", func(_ *funcs.Call, a digestFileArgs) (any, error) {
			return hostfs.Hash(a.Path, a.Checksum)
		}),
		funcs.Define("file.check_hash", "Tell whether a file has a given hash.", checkHash),
		funcs.Define("file.contains", "Tell whether a file exists and holds a text.", func(c *funcs.Call, a containsArgs) (any, error) {
			text, err := hostfs.Read(a.expanded(c.Ctx))
			return err == nil && strings.Contains(text, strings.TrimSpace(a.Text)), unlessUnreadable(err)
		}),
		funcs.Define("file.contains_regex", "Tell whether a file exists and a line of it matches.", containsRegex),
		funcs.Define("file.search", "Tell whether an expression matches anywhere in a file.", search),
	}
}

// unlessUnreadable drops the errors that Salt's file.contains* answer with False.
func unlessUnreadable(err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return nil
	}
	return err
}

func checkHash(c *funcs.Call, a checkHashArgs) (any, error) {
	form, want, typed := strings.Cut(strings.Replace(a.Hash, "=", ":", 1), ":")
	if !typed {
		want = a.Hash
		form = map[int]string{32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}[len(want)]
	}
	if form == "" {
		return nil, fmt.Errorf("no type of hash has %d digits", len(want))
	}
	got, err := hostfs.Hash(a.expanded(c.Ctx), form)
	return got == want, err
}

func containsRegex(c *funcs.Call, a containsRegexArgs) (any, error) {
	re, err := pyre.Compile(a.Regex, 0)
	if err != nil {
		return nil, err
	}
	text, err := hostfs.Read(a.expanded(c.Ctx))
	for line := range strings.Lines(text) {
		if match, err := re.Search(strings.TrimLeft(line, a.Lchar)); match != nil || err != nil {
			return true, err
		}
	}
	return false, unlessUnreadable(err)
}

func search(c *funcs.Call, a searchArgs) (any, error) {
	number, isNumber := a.Flags.(int64)
	flags := pyre.Flags(number)
	if isNumber {
		a.Flags = nil
	}
	for _, name := range funcs.Words(a.Flags) {
		flag, err := pyre.ParseFlag(name)
		if err != nil {
			return nil, err
		}
		flags |= flag
	}
	if a.Multiline {
		flags |= pyre.Multiline
	}
	re, err := pyre.Compile(a.Pattern, flags)
	if err != nil {
		return nil, err
	}
	text, err := hostfs.Read(a.expanded(c.Ctx))
	if err != nil {
		if a.IgnoreMissing && errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return false, err
	}
	match, err := re.Search(text)
	return match != nil, err
}
