package operate

import (
	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/internal/duration"
)

// These declare the flags that several commands have, so that they agree.

func targetTypeFlag(c *cobra.Command, to *string) {
	c.Flags().StringVarP(to, "target-type", "T", "", "Read the target as this `TYPE`, and not as a glob: list, group, grain, compound or another of Salt's.")
}

func secondsFlag(c *cobra.Command, seconds *float64, name, help string) {
	c.Flags().Func(name, help, func(text string) error {
		length, err := duration.Parse(text)
		*seconds = length.Seconds()
		return err
	})
}
