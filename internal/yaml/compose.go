package yaml

import (
	"errors"
	"fmt"
	"io"
	"strings"

	goyaml "go.yaml.in/yaml/v4"
)

type node = goyaml.Node

// compose returns the syntax tree of the only document in text, or nil.
func compose(text string) (*node, error) {
	if len(text) > MaxBytes {
		return nil, &Error{1, 1, fmt.Sprintf("the document is larger than %d MiB", MaxBytes>>20)}
	}
	loader, err := goyaml.NewLoader(strings.NewReader(text))
	if err != nil {
		return nil, syntaxError(err)
	}
	var first, second node
	if err := loader.Load(&first); err != nil {
		return nil, syntaxError(err)
	}
	if err := loader.Load(&second); err != nil {
		return first.Content[0], syntaxError(err)
	}
	return nil, fail(&second, "expected a single document in the stream, but found another")
}

// syntaxError converts the parser's error; the end of the text is none.
func syntaxError(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	cause, ok := errors.AsType[*goyaml.LoadError](err)
	if !ok {
		return &Error{1, 1, err.Error()}
	}
	msg := cause.Message
	if cause.ContextMsg != "" {
		msg += " " + cause.ContextMsg
	}
	return &Error{max(cause.Mark.Line, 1), max(cause.Mark.Column, 1), msg}
}

func fail(n *node, format string, args ...any) error {
	return &Error{n.Line, n.Column, fmt.Sprintf(format, args...)}
}
