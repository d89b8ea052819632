// Package operate holds Brine's own commands for operators: status, doctor,
// job and the rest. Each prints for people, or with --json the API's data. Each has
// a file; onMaster gives it a connection and its output.
package operate

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/connect"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/suggest"
)

// session is one run of a command.
type session struct {
	master         *connect.Master
	json           bool
	stdout, stderr io.Writer
}

// onMaster completes a command that calls a master.
func onMaster(c *cobra.Command, run func(ctx context.Context, s *session, args []string) error) *cobra.Command {
	var s session
	dir := c.Flags().StringP("config-dir", "c", "", "Find the master by Salt's config in `DIR` (default: $SALT_CONFIG_DIR, or /etc/salt), unless BRINE_URL is set.")
	c.Flags().BoolVar(&s.json, "json", false, "Print JSON.")
	c.RunE = func(c *cobra.Command, args []string) (err error) {
		open := connect.Open
		if s.json {
			open = connect.OpenJSON
		}
		if s.master, err = open(*dir); err != nil {
			return err
		}
		defer s.master.Close()
		s.stdout, s.stderr = c.OutOrStdout(), c.ErrOrStderr()
		return run(c.Context(), &s, args)
	}
	return c
}

// group makes a command that only holds others, and refuses any other word.
func group(name, about string, members ...*cobra.Command) *cobra.Command {
	c := &cobra.Command{Use: name, Short: about}
	var names, examples []string
	for _, member := range members {
		example, _, _ := strings.Cut(member.Example, "\n")
		names, examples = append(names, member.Name()), append(examples, example)
	}
	c.Example = strings.Join(examples, "\n")
	c.RunE = func(c *cobra.Command, args []string) error {
		if len(args) == 0 {
			return c.Help()
		}
		return optparse.Usagef("there is no command '%s %s'%s", name, args[0], suggest.Or(args[0], names, "there are "+strings.Join(names, ", ")))
	}
	c.AddCommand(members...)
	return c
}

// show prints data as indented JSON if that was asked for, and else as describe writes it.
func (s *session) show(data any, describe func(*page)) error {
	if s.json {
		encoder := s.encoder()
		encoder.SetIndent("", "  ")
		return encoder.Encode(data)
	}
	buffer := bufio.NewWriter(s.stdout)
	p := &page{tabwriter.NewWriter(buffer, 0, 0, 2, ' ', 0)}
	describe(p)
	return errors.Join(p.columns.Flush(), buffer.Flush())
}

// encoder writes one JSON value a line.
func (s *session) encoder() *json.Encoder {
	encoder := json.NewEncoder(s.stdout)
	encoder.SetEscapeHTML(false)
	return encoder
}

// page lines up the cells of neighbouring rows.
type page struct{ columns *tabwriter.Writer }

// row writes a line. With no cells it ends a table.
func (p *page) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = remote.Word(fmt.Sprint(cell))
	}
	fmt.Fprintln(p.columns, strings.Join(texts, "\t"))
}

func upOrDown(up bool) string {
	if up {
		return "up"
	}
	return "down"
}

// orEmpty makes JSON show an empty list as one, not as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
