package scrape

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/netdevice/driver"
)

// Run runs a command.
func Run(ctx context.Context, c driver.Commander, command string) (Text, error) {
	output, err := c.CLI(ctx, command)
	return Text(output), err
}

// RunAll runs commands, and returns the output of each.
func RunAll(ctx context.Context, c driver.Commander, commands ...string) (outputs []Text, err error) {
	for _, command := range commands {
		output, err := Run(ctx, c, command)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

// RunTable runs a command whose output is empty or has a heading. Anything
// else is an error, so that it is not taken for a table without rows.
func RunTable(ctx context.Context, c driver.Commander, command, heading string) (Text, error) {
	output, err := Run(ctx, c, command)
	if err == nil && output.Has(`\S`) && !output.Has(heading) {
		return "", output.Unexpected(command)
	}
	return output, err
}

// RunSections is RunTable for output that repeats its heading, at which it is cut.
func RunSections(ctx context.Context, c driver.Commander, command, heading string) ([]Text, error) {
	output, err := RunTable(ctx, c, command, heading)
	return output.Sections(heading), err
}

// Optional takes a command that the device refused for one without output.
func Optional(output Text, err error) (Text, error) {
	if _, refused := errors.AsType[*driver.RefusedError](err); refused {
		return "", nil
	}
	return output, err
}

// JSON runs a command that prints JSON, perhaps after a warning.
func JSON(ctx context.Context, c driver.Commander, command string, into any) error {
	output, err := c.CLI(ctx, command)
	if err != nil {
		return err
	}
	if json.NewDecoder(strings.NewReader(output[max(0, strings.IndexByte(output, '{')):])).Decode(into) != nil {
		return Text(output).Unexpected(command)
	}
	return nil
}

// Unexpected is the error for output that is not what a command prints.
func (t Text) Unexpected(command string) error {
	return fmt.Errorf("the output of `%s` is cut short or has an unknown form; check proxy:driver. It starts %.120q",
		command, confmask.Mask(strings.TrimSpace(string(t[:min(len(t), 1000)]))))
}

// Ordered is a JSON object whose members keep their order.
type Ordered[T any] []Member[T]

// Member is a key of an object, and its value.
type Member[T any] struct {
	Key   string
	Value T
}

// UnmarshalJSON reads an object.
func (o *Ordered[T]) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if start, err := decoder.Token(); err != nil || start != json.Delim('{') {
		return errors.New("expected an object")
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		m := Member[T]{Key: fmt.Sprint(key)}
		if err := decoder.Decode(&m.Value); err != nil {
			return err
		}
		*o = append(*o, m)
	}
	return nil
}
