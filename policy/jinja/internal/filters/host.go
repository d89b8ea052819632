package filters

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/digest"
	"github.com/brinemesh/brine/internal/strftime"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

// hostFilters ask about the machine, through the host or a salt function.
func hostFilters() []*py.Builtin {
	return []*py.Builtin{
		py.Def("date_format|strftime(date=None, format='%Y-%m-%d')", func(c py.Call) any {
			return c.Made(strftime.Format(dateOf(c), c.Text(1)))
		}),
		py.Def("which(exe=None)", func(c py.Call) any {
			if !c.Bool(0) {
				return nil
			}
			return viaFunction(c, "cmd.which", c.Args, nil)
		}),
		py.Def("get_uid(user=None)", func(c py.Call) any {
			if c.Args[0] == nil {
				return viaFunction(c, "grains.get", []any{"uid"}, nil)
			}
			account, _ := viaFunction(c, "user.info", c.Args, nil).(*value.Map)
			return account.Get("uid")
		}),
		py.Def("http_query(*args, **kwargs)", func(c py.Call) any { return viaFunction(c, "http.query", c.Rest(), c.Keywords()) }),
		refused("dns_check", "a template cannot open connections"),
		py.Def("is_empty(filename)", func(c py.Call) any {
			info, err := fs.Stat(onDisk(c))
			return err == nil && info.Size() == 0
		}),
		py.Def("is_bin_file(path)", func(c py.Call) any {
			start, err := head(c, 2048)
			return err == nil && looksBinary(start)
		}),
		py.Def("is_text_file(fp_, blocksize=512)", func(c py.Call) any {
			start, err := head(c, c.Int(1))
			return err == nil && !looksBinary(start)
		}),
		py.Def("file_hashsum(path, form='sha256', chunk_size=65536)", func(c py.Call) any {
			file := py.Must(open(c))
			defer file.Close()
			return py.Must(digest.Hex(c.Text(1), file))
		}),
		py.Def("list_files(directory)", listFiles),
	}
}

func viaFunction(c py.Call, name string, args []any, kwargs *value.Map) any {
	if c.Functions == nil || !c.Functions.Has(name) {
		panic(py.Errorf("%s needs the function %s, which is not available here", c.Name(), name))
	}
	return py.Function(name).Call(c.Run, args, kwargs)
}

// onDisk returns the disk, and the name on it of the path that is the subject.
func onDisk(c py.Call) (fs.FS, string) {
	const stepsPerVisit = 64
	if c.Step(stepsPerVisit); c.Host.Disk == nil {
		panic(py.Errorf("%s reads the machine's files, which templates cannot do here", c.Name()))
	} else if !path.IsAbs(c.Text(0)) {
		panic(py.Errorf("%s needs an absolute path, not %s", c.Name(), py.Brief(c.Args[0])))
	}
	name := path.Clean(path.Clean(c.Text(0))[1:])
	// A disk that refuses a path gives its own error, which must not pass for a missing file.
	if _, err := fs.Stat(c.Host.Disk, name); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.As(err, new(*fs.PathError)) {
		panic(py.Errorf("%s: %w", c.Name(), err))
	}
	return c.Host.Disk, name
}

// open refuses devices and pipes, which may never end.
func open(c py.Call) (fs.File, error) {
	disk, name := onDisk(c)
	if info, err := fs.Stat(disk, name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("/%s is not a regular file", name)
	}
	return disk.Open(name)
}

func head(c py.Call, size int) ([]byte, error) {
	c.Reserve(size)
	file, err := open(c)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(size)))
}

// looksBinary is Salt's guess: a zero byte, or over 30% of bytes that are not text.
func looksBinary(data []byte) bool {
	isUTF8 := false
	for cut := range min(utf8.UTFMax, len(data)) { // the last character may be cut short
		isUTF8 = isUTF8 || utf8.Valid(data[:len(data)-cut]) && !utf8.FullRune(data[len(data)-cut:])
	}
	odd := 0
	for _, b := range data {
		if b < ' ' && !strings.ContainsRune("\n\r\t\f\b", rune(b)) || b == 0x7f || b > 0x7f && !isUTF8 {
			odd++
		}
	}
	return slices.Contains(data, 0) || odd*10 > len(data)*3
}

func listFiles(c py.Call) any {
	disk, root := onDisk(c)
	names := []any{c.Args[0]}
	_ = fs.WalkDir(disk, root, func(name string, _ fs.DirEntry, err error) error { // as in Salt, what cannot be read is left out
		if c.Step(1); err == nil && name != root {
			names = c.Append(names, c.Made("/"+name))
		}
		return nil
	})
	return value.NewList(names...)
}
