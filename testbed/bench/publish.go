//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Where the figures stand in the manual.
const (
	figuresPage  = "performance.md"
	figuresChart = "images/performance.svg"
)

// publish replaces one benchmark's lines in the manual's table, and draws the chart from that table.
func publish(dir, benchmark string, fresh []line) error {
	path := filepath.Join(dir, figuresPage)
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	head := heading().markdown() + "\n| --- | --- | ---: | ---: | ---: | --- |\n"
	before, rest, found := strings.Cut(string(page), head)
	if !found {
		return fmt.Errorf("%s has no table that begins with\n%s", path, head)
	}
	table, after, _ := strings.Cut("\n"+rest, "\n\n")
	lines := append(slices.DeleteFunc(parseLines(table), func(l line) bool { return l.benchmark == benchmark }), fresh...)
	slices.SortStableFunc(lines, func(a, b line) int {
		return cmp.Compare(slices.Index(names(), a.benchmark), slices.Index(names(), b.benchmark))
	})
	text := before + head
	for _, l := range lines {
		text += l.markdown() + "\n"
	}
	return errors.Join(os.WriteFile(path, []byte(text+"\n"+after), 0o644),
		os.WriteFile(filepath.Join(dir, figuresChart), []byte(chart(lines)), 0o644))
}

// The chart's measures, in pixels.
const (
	chartLeft   = 350 // of the bars
	chartDecade = 140
	chartWidth  = chartLeft + 3*chartDecade + 30
	chartTop    = 50
	chartRow    = 22
)

// chart draws a bar on a logarithmic scale for each line that compares Brine with Salt, and a mark at its target.
func chart(lines []line) string {
	x := func(ratio float64) float64 { return chartLeft + chartDecade*min(max(math.Log10(ratio), 0), 3) }
	var bars, svg strings.Builder
	y := chartTop
	for _, l := range lines {
		var ratio, target float64
		if _, err := fmt.Sscanf(l.ratio+l.verdict, "%f×at least %f×", &ratio, &target); err != nil {
			continue
		}
		colour := "#0f766e"
		if strings.HasSuffix(l.verdict, "MISSED") {
			colour = "#c2410c"
		}
		fmt.Fprintf(&bars, `<text x="%d" y="%d" text-anchor="end">%s</text>`, chartLeft-8, y+12, html.EscapeString(l.what))
		fmt.Fprintf(&bars, `<rect x="%d" y="%d" width="%.0f" height="16" fill="%s"/>`, chartLeft, y, x(ratio)-chartLeft, colour)
		fmt.Fprintf(&bars, `<path d="M%.0f %dv20" stroke="#000" stroke-width="2"/>`, x(target), y-2)
		fmt.Fprintf(&bars, `<text x="%.0f" y="%d">%s</text>`+"\n", x(max(ratio, target))+5, y+12, l.ratio)
		y += chartRow
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", chartWidth, y+8)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	svg.WriteString(`<text x="8" y="18" font-weight="bold">Salt's cost divided by Brine's. The black mark is the target; an orange bar misses it.</text>` + "\n")
	for ratio := 1.0; ratio <= 1000; ratio *= 10 {
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ccc"/>`, x(ratio), chartTop-6, y)
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d" text-anchor="middle">%g×</text>`+"\n", x(ratio), chartTop-10, ratio)
	}
	return svg.String() + bars.String() + "</svg>\n"
}
