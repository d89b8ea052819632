package connect

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// maxLine is the most that is read of an answer, in bytes.
const maxLine = 4096

func terminal(in io.Reader) (fd int, ok bool) {
	file, ok := in.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// askPassword reads one without echo at a terminal, and else takes the first line.
func askPassword(in io.Reader, prompts io.Writer, prompt string) (string, error) {
	if fd, ok := terminal(in); ok {
		fmt.Fprint(prompts, prompt)
		defer fmt.Fprintln(prompts)
		password, err := term.ReadPassword(fd)
		return string(password), err
	}
	line, err := bufio.NewReader(io.LimitReader(in, maxLine)).ReadString('\n')
	if line == "" {
		return "", fmt.Errorf("read a password from standard input: %w; give it as the first line, or run this at a terminal", err)
	}
	return strings.TrimRight(line, "\r\n"), nil
}

// NewPassword reads a password, which at a terminal must be typed twice.
func NewPassword(in io.Reader, prompts io.Writer) (string, error) {
	password, err := askPassword(in, prompts, "New password: ")
	if _, ok := terminal(in); err != nil || !ok {
		return password, err
	}
	again, err := askPassword(in, prompts, "Once more: ")
	if err == nil && again != password {
		err = errors.New("the two differ: try again")
	}
	return password, err
}
