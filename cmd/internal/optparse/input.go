package optparse

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// maxStdin bounds the arguments that --args-stdin reads.
const maxStdin = 16 << 20

// Input holds the options that say how a function's arguments are read.
type Input struct {
	NoParse []string // keywords whose values stay text

	parser    *Parser
	fromStdin bool
}

// Declare adds the options to p.
func (in *Input) Declare(p *Parser) {
	in.parser = p
	setNoParse := func(names string) error {
		in.NoParse = strings.Fields(strings.ReplaceAll(names, ",", " "))
		return nil
	}
	_ = setNoParse(os.Getenv("SALT_NO_PARSE"))
	p.Func("--no-parse NAMES", "Pass these keyword arguments (with commas between) as text, not as YAML.", setNoParse)
	p.Bool(&in.fromStdin, "--args-stdin", "Read more options and arguments from standard input, one a line.")
}

// Words returns words, and after them any that --args-stdin asks for.
func (in *Input) Words(words []string, stdin io.Reader) ([]string, error) {
	if !in.fromStdin {
		return words, nil
	}
	text, err := io.ReadAll(io.LimitReader(stdin, maxStdin+1))
	if err != nil {
		return nil, fmt.Errorf("read standard input: %w", err)
	}
	if len(text) > maxStdin {
		return nil, Usagef("option --args-stdin: the input is longer than %d MiB", maxStdin>>20)
	}
	var lines []string
	for line := range strings.Lines(string(text)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	more, err := in.parser.Parse(lines)
	return append(words, more...), err
}
