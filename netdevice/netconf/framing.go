package netconf

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// MaxMessage is the most bytes that a device's answer may have.
const MaxMessage = 64 << 20

const endOfMessage = "]]>]]>"

var (
	errTooLong = fmt.Errorf("the answer is longer than %d MiB; ask for less", MaxMessage>>20)
	errFraming = errors.New("the answer is not framed as NETCONF")
)

// framer reads and writes messages as in RFC 6242.
type framer struct {
	from    *bufio.Reader
	to      io.Writer
	chunked bool
}

func (f *framer) write(message string) (err error) {
	if f.chunked {
		_, err = fmt.Fprintf(f.to, "\n#%d\n%s\n##\n", len(message), message)
	} else {
		_, err = io.WriteString(f.to, message+endOfMessage)
	}
	return err
}

func (f *framer) read() (string, error) {
	if f.chunked {
		return f.readChunks()
	}
	var message []byte
	for !bytes.HasSuffix(message, []byte(endOfMessage)) {
		part, err := f.from.ReadSlice('>')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
		if message = append(message, part...); len(message) > MaxMessage {
			return "", errTooLong
		}
	}
	return string(message[:len(message)-len(endOfMessage)]), nil
}

func (f *framer) readChunks() (string, error) {
	var message strings.Builder
	for {
		line, err := f.from.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return "", errFraming
		} else if err != nil {
			return "", err
		}
		header := strings.TrimSpace(string(line))
		if header == "" {
			continue
		}
		if header == "##" {
			return message.String(), nil
		}
		size, err := strconv.ParseUint(header[1:], 10, 32)
		if header[0] != '#' || err != nil {
			return "", errFraming
		}
		if size > uint64(MaxMessage-message.Len()) {
			return "", errTooLong
		}
		if _, err := io.CopyN(&message, f.from, int64(size)); err != nil {
			return "", err
		}
	}
}
