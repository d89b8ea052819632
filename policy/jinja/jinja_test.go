package jinja_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"testing"

	"github.com/brinemesh/brine/policy/jinja"
)

func TestIdioms(t *testing.T) {
	data, err := os.ReadFile("testdata/idioms.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name, Template string
		Expect         *string
		Files          map[string]string
	}
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		env := jinja.Env{Load: loader(c.Files)}
		out, err := env.Render(t.Context(), jinja.File{Name: c.Name, Text: c.Template})
		switch {
		case c.Expect == nil && err == nil:
			t.Errorf("%s: got %q, want an error", c.Name, out.Text)
		case c.Expect != nil && err != nil:
			t.Errorf("%s: %v", c.Name, err)
		case c.Expect != nil && out.Text != *c.Expect:
			t.Errorf("%s: got %q, want %q", c.Name, out.Text, *c.Expect)
		}
	}
}

func loader(files map[string]string) func(string) (string, error) {
	return func(name string) (string, error) {
		if text, ok := files[name]; ok {
			return text, nil
		}
		return "", fs.ErrNotExist
	}
}
