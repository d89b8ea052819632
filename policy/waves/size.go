package waves

import (
	"fmt"
	"strconv"
	"strings"
)

// Size is a number of nodes, or a share of them. The zero Size is no limit.
type Size struct {
	given   bool
	nodes   int
	percent float64
}

// ParseSize reads "3", "25%" or "%25", and "" for no limit.
func ParseSize(text string) (Size, error) {
	size, err := ParseBudget(text)
	if size.given && size.nodes == 0 && size.percent == 0 {
		return Size{}, notASize(text)
	}
	return size, err
}

// ParseBudget is [ParseSize] for a size that may be zero.
func ParseBudget(text string) (size Size, err error) {
	switch size.given = text != ""; {
	case strings.Contains(text, "%"):
		size.percent, err = strconv.ParseFloat(strings.Trim(text, "%"), 64)
	case size.given:
		size.nodes, err = strconv.Atoi(text)
	}
	if err != nil || size.nodes < 0 || !(size.percent >= 0) { // which NaN is not
		return Size{}, notASize(text)
	}
	return size, nil
}

func notASize(text string) error {
	return fmt.Errorf("'%.40s' is neither a number of nodes nor a share such as 25%%", text)
}

// of is the size among so many nodes, rounded down.
func (s Size) of(total int) int {
	if !s.given {
		return total
	}
	return max(s.nodes, int(min(s.percent, 100)/100*float64(total)))
}

// places is of for a size that must let one node through.
func (s Size) places(total int) int { return max(1, s.of(total)) }
