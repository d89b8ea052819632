package sshconn

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/netdevice/driver"
)

// Upload writes a file on a device by SCP, over a connection of its own. The name must need no quoting.
func Upload(ctx context.Context, o driver.Options, name, text string) error {
	c, err := Dial(ctx, o, 22)
	if err != nil {
		return err
	}
	defer c.Close()
	channel, err := c.open(ctx, request{"exec", "SCP", ssh.Marshal(struct{ Command string }{"scp -t " + name})})
	if err == nil {
		err = c.Within(ctx, 0, func() error { return sendFile(channel, name, text) })
	}
	if err != nil {
		return fmt.Errorf("copy %s to the device, which needs its SCP server enabled: %w", name, err)
	}
	return nil
}

func sendFile(channel io.ReadWriter, name, text string) error {
	answers := bufio.NewReader(io.LimitReader(channel, 4096))
	base := path.Base(name[strings.LastIndex(name, ":")+1:])
	for _, part := range []string{"", fmt.Sprintf("C0600 %d %s\n", len(text), base), text + "\x00"} {
		if _, err := io.WriteString(channel, part); err != nil {
			return err
		}
		if status, err := answers.ReadByte(); err != nil {
			return err
		} else if status != 0 {
			reason, _ := answers.ReadString('\n') // the status is the error, with or without a reason
			return fmt.Errorf("the device answered %q", strings.Trim(string(status)+reason, "\x01\x02\r\n "))
		}
	}
	return nil
}
