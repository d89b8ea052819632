package simdevice

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// terminal is a line editor and a pager. After an error it does nothing.
type terminal struct {
	device *Device
	from   *bufio.Reader
	to     io.Writer
	err    error
}

func (t *terminal) print(text string) {
	for text = strings.ReplaceAll(text, "\n", "\r\n"); text != "" && t.err == nil; {
		size := len(text)
		if t.device.config.Drip {
			size = 1
		}
		_, t.err = io.WriteString(t.to, text[:size])
		text = text[size:]
	}
}

func (t *terminal) key() (b byte) {
	if t.err == nil {
		b, t.err = t.from.ReadByte()
	}
	return b
}

// readLine reads a line. Unless it is plain text, `?` asks for help and Ctrl-V quotes.
func (t *terminal) readLine(plain bool) string {
	var line []byte
	for b := t.key(); t.err == nil && b != '\n' && b != '\r'; b = t.key() {
		switch {
		case !plain && b == 0x16:
			line = append(line, t.key())
		case !plain && b == '?':
			t.device.note("?")
		default:
			line = append(line, b)
		}
	}
	return string(line)
}

func (t *terminal) page(output string) {
	for size := t.device.config.Page; size > 0 && strings.Count(output, "\n") > size; {
		lines := strings.SplitAfterN(output, "\n", size+1)
		t.print(strings.Join(lines[:size], "") + " --More-- ")
		t.key()
		t.print(strings.Repeat("\b", 10) + strings.Repeat(" ", 10) + strings.Repeat("\b", 10))
		output = lines[size]
	}
	t.print(output)
}

// receive takes one file by SCP.
func (d *Device) receive(channel io.ReadWriter) {
	t := terminal{device: d, from: bufio.NewReader(channel), to: channel}
	var mode, name string
	var size int64
	t.print("\x00")
	if _, err := fmt.Sscan(t.readLine(true), &mode, &size, &name); err != nil {
		return
	}
	t.print("\x00")
	if text, err := io.ReadAll(io.LimitReader(t.from, size+1)); err == nil {
		d.mu.Lock()
		d.files[name] = strings.TrimSuffix(string(text), "\x00")
		d.mu.Unlock()
		t.print("\x00")
		t.key()
	}
}
