// Manpages writes the man pages and shell completions of a release. It asks the
// built programs for their help, so they need not link anything for it.
//
//	go run ./testbed/manpages -bin bin -out share
//
// The files go in OUT/PACKAGE/man, bash, zsh and fish.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	var w writer
	flag.StringVar(&w.bin, "bin", "bin", "the `folder` of Brine's programs")
	flag.StringVar(&w.out, "out", "share", "the `folder` to write to")
	flag.Parse()
	if err := w.all(); err != nil {
		fmt.Fprintln(os.Stderr, "manpages:", err)
		os.Exit(1)
	}
}

// maxDepth is the most words that a command has.
const maxDepth = 4

type writer struct{ bin, out string }

func (w writer) all() error {
	return errors.Join(
		w.command("A Salt-compatible control plane", "brine"),
		w.tool("brine-agent", "brine-agent", "Run this host's jobs, in place of salt-minion", "brine-agent"),
		w.tool("brine-salt-call", "salt-call", "Run a function on this host", "brine-agent", "salt-call"),
		w.completion("bash", "brine"), w.completion("zsh", "_brine"), w.completion("fish", "brine.fish"),
	)
}

// command writes the pages of one of brine's commands, and of those below it.
func (w writer) command(summary string, argv ...string) error {
	if len(argv) > maxDepth {
		return fmt.Errorf("%q is no command: some help has been misread", argv)
	}
	p, err := w.page(strings.Join(argv, "-"), summary, argv)
	if err != nil {
		return err
	}
	faults := []error{w.man("brine", p)}
	for _, sub := range p.commands() {
		faults = append(faults, w.command(sub.text, slices.Concat(argv, []string{sub.label})...))
	}
	if name := argv[len(argv)-1]; len(argv) == 2 && strings.HasPrefix(name, "salt") && name != "salt-call" {
		faults = append(faults, w.tool("brine-salt", name, summary, argv...))
	}
	return errors.Join(faults...)
}

// tool writes the page of a program without subcommands, and has bash complete its options.
func (w writer) tool(pack, name, summary string, argv ...string) error {
	p, err := w.page(name, summary, argv)
	if err != nil {
		return err
	}
	return errors.Join(w.man(pack, p), w.put(p.bash(), pack, "bash", name))
}

func (w writer) completion(shell, file string) error {
	script, err := w.ask("brine", "completion", shell)
	if err != nil {
		return err
	}
	return w.put(script, "brine", shell, file)
}

func (w writer) page(name, summary string, argv []string) (page, error) {
	help, err := w.ask(slices.Concat(argv, []string{"--help"})...)
	return parse(name, summary, help), err
}

func (w writer) ask(argv ...string) (string, error) {
	out, err := exec.Command(filepath.Join(w.bin, argv[0]), argv[1:]...).Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", strings.Join(argv, " "), err)
	}
	return string(out), nil
}

func (w writer) man(pack string, p page) error {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err := zip.Write([]byte(p.roff()))
	return errors.Join(err, zip.Close(), w.put(packed.String(), pack, "man", p.name+".1.gz"))
}

func (w writer) put(text, pack, kind, file string) error {
	dir := filepath.Join(w.out, pack, kind)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, file), []byte(text), 0o644)
}
