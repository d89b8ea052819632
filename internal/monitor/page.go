package monitor

import (
	"bytes"
	"runtime/metrics"
	"strconv"
	"strings"
)

// Page is the metrics of one scrape, in Prometheus's text format.
type Page struct{ families []*Family }

// Family is the samples of one metric.
type Family struct {
	name, kind, help string
	samples          bytes.Buffer
}

// Gauge declares a metric that can rise and fall. Without samples it is left out.
func (p *Page) Gauge(name, help string) *Family { return p.declare(name, "gauge", help) }

// Counter declares a metric that only rises. Its name ends in _total.
func (p *Page) Counter(name, help string) *Family { return p.declare(name, "counter", help) }

// declare gives the same family each time for a name, since its samples must stand together.
func (p *Page) declare(name, kind, help string) *Family {
	for _, f := range p.families {
		if f.name == name {
			return f
		}
	}
	f := &Family{name: name, kind: kind, help: help}
	p.families = append(p.families, f)
	return f
}

// Add adds a sample. Each label is a name and then its value.
func (f *Family) Add(value float64, labels ...string) {
	f.samples.WriteString(f.name)
	separator := "{"
	for ; len(labels) > 1; labels, separator = labels[2:], "," {
		f.samples.WriteString(separator + labels[0] + `="` + escape(labels[1]) + `"`)
	}
	if separator != "{" {
		f.samples.WriteByte('}')
	}
	f.samples.WriteString(" " + strconv.FormatFloat(value, 'f', -1, 64) + "\n")
}

// AddBool adds a sample of 1 or 0.
func (f *Family) AddBool(holds bool, labels ...string) {
	if holds {
		f.Add(1, labels...)
	} else {
		f.Add(0, labels...)
	}
}

func escape(text string) string {
	for _, pair := range [...][2]string{{`\`, `\\`}, {`"`, `\"`}, {"\n", `\n`}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// String gives the page's text.
func (p *Page) String() string {
	var text strings.Builder
	for _, f := range p.families {
		if f.samples.Len() > 0 {
			text.WriteString("# HELP " + f.name + " " + f.help + "\n# TYPE " + f.name + " " + f.kind + "\n")
			text.Write(f.samples.Bytes())
		}
	}
	return text.String()
}

// addRuntime adds Go's own metrics, under the names that dashboards know.
func (p *Page) addRuntime() {
	samples := []metrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	p.Gauge("go_goroutines", "Goroutines that exist.").Add(float64(samples[0].Value.Uint64()))
	p.Gauge("go_memstats_heap_alloc_bytes", "Heap bytes in use.").Add(float64(samples[1].Value.Uint64()))
}
