package form

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
)

func deploy() Form {
	return Form{
		Args: []string{"app-$(app)", "$(note)", "pillar={text: $(text), n: $(n), shell: $$(date)}", "test=$(dry)"},
		Fields: []Field{
			{Name: "app", Required: true, Choices: []string{"shop", "blog"}}, {Name: "note", Default: "hi"}, {Name: "text"},
			{Name: "n", Type: "integer", Default: "3", Pattern: "[1-5]"}, {Name: "dry", Type: "boolean"},
		},
	}
}

func TestFill(t *testing.T) {
	if err := deploy().Check(); err != nil {
		t.Fatal(err)
	}
	for typed, want := range map[string]string{
		"app:shop":                        "['app-shop', 'hi', {'__kwarg__': True, 'pillar': {'text': None, 'n': 3, 'shell': '$(date)'}}]",
		"app:blog;text:$(n), a};dry:True": "['app-blog', 'hi', {'__kwarg__': True, 'pillar': {'text': '$(n), a}', 'n': 3, 'shell': '$(date)'}, 'test': True}]",
		"note:x":                          "'app' must be filled in",
		"app:mail":                        "one of shop, blog",
		"app:shop;n:55":                   "must match [1-5]",
		"app:shop;dry:1":                  "true or false",
		"app:shop;nite:x":                 "did you mean 'note'",
		"app:shop;note:runas=root":        "as a keyword argument",
		"app:shop;text:__slot__:salt:f()": "cannot begin with",
		"app:shop;text:a\nb":              "one line",
	} {
		values := map[string]string{}
		for pair := range strings.SplitSeq(typed, ";") {
			name, text, _ := strings.Cut(pair, ":")
			values[name] = text
		}
		args, err := deploy().Fill(values)
		got := value.Repr(value.NewList(args...))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gave %s, want %s", typed, got, want)
		}
	}
}

func TestCheck(t *testing.T) {
	for want, f := range map[string]Form{
		"give the field a pattern": {Args: []string{"echo $(a)"}, Fields: []Field{{Name: "a"}}},
		"no argument uses $(a)":    {Fields: []Field{{Name: "a"}}},
		"write $$(date)":           {Args: []string{"echo $(date)"}},
		"two fields":               {Fields: []Field{{Name: "a"}, {Name: "a"}}},
		"pattern:":                 {Fields: []Field{{Name: "a", Pattern: "a)|(.*"}}},
		"whole number":             {Fields: []Field{{Name: "a", Type: "integer", Default: "x"}}},
	} {
		if err := f.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzValuesStayValues(f *testing.F) {
	for _, text := range []string{"true", "[1]", "{a: b}", "a=b", "$(app)", "'", "007"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, err := deploy().Fill(map[string]string{"app": "shop", "note": text, "text": text})
		if err != nil || text == "" {
			return
		}
		if args, kwargs := saltargs.Split(list); len(args) != 2 || args[1] != text || kwargs.Len() != 1 || kwargs.Map("pillar").Get("text") != text {
			t.Errorf("%q gave %s", text, value.Repr(value.NewList(list...)))
		}
	})
}
