package manual

import (
	"maps"
	"slices"
	"strings"
)

// Functions makes a table for each module, under a heading of a level. It takes
// each function's text as sys.doc gives it, by name.
func Functions(level int, docs map[string]string) string {
	var b strings.Builder
	last := ""
	for _, name := range slices.Sorted(maps.Keys(docs)) {
		if module, _, _ := strings.Cut(name, "."); module != last {
			b.WriteString(Heading(level, module) + Table("Name", "Does", "Arguments"))
			last = module
		}
		about, usage, _ := strings.Cut(docs[name], "\n\nUsage: "+name+"(")
		arguments, _, _ := strings.Cut(usage, ")\n")
		if arguments != "" {
			arguments = Code(arguments)
		}
		b.WriteString(Row(Code(name), Prose(about), arguments))
	}
	return b.String()
}

// Docs gathers the texts that [Functions] takes.
func Docs(names []string, doc func(name string) string) map[string]string {
	docs := map[string]string{}
	for _, name := range names {
		docs[name] = doc(name)
	}
	return docs
}
