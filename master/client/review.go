package client

// The changes of a state or a file.
const (
	ChangeNew     = "new"
	ChangeChanged = "changed"
	ChangeRemoved = "removed"
)

// Review is what publishing a commit would do.
type Review struct {
	Project string `json:"project"`
	Env     string `json:"env"`
	Commit  Commit `json:"commit"`
	// Published is the commit that is served now, if any.
	Published *Commit `json:"published,omitempty"`
	// States are the SLS that would be new, changed or removed, by name.
	States []StateChange `json:"states"`
	// Files are the other files that would: templates, maps and top files.
	Files   []FileChange   `json:"files"`
	Skipped []SkippedState `json:"skipped"`
	Clashes []Clash        `json:"clashes"`
	Nodes   NodeImpact     `json:"nodes"`
}

// StateChange is an SLS that a commit changes, itself or through a file that it uses.
type StateChange struct {
	Name   string `json:"name"`
	File   string `json:"file"`
	Change string `json:"change"`
	// Diff is that of its own file, and empty if only what it uses has changed.
	Diff string `json:"diff"`
	// Uses names the changed files that it imports or serves.
	Uses []string `json:"uses,omitempty"`
	// Problem says why it does not work for one node, though it may for others.
	Problem string `json:"problem,omitempty"`
	// Risk is "none", "yellow" or "red".
	Risk     string         `json:"risk"`
	Findings []ReviewHazard `json:"findings,omitempty"`
}

// ReviewHazard is one reason for a state's risk.
type ReviewHazard struct {
	Risk   string `json:"risk"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// FileChange is a changed file that is no state.
type FileChange struct {
	File   string `json:"file"`
	Change string `json:"change"`
	Diff   string `json:"diff"`
}

// SkippedState is a state, or a submodule, that publishing leaves as it is.
type SkippedState struct {
	Name   string `json:"name"`
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Clash is a state or file that another source has too.
type Clash struct {
	Name string `json:"name"`
	// With is the other source, and Served the one of the two that nodes get.
	With   string `json:"with"`
	Served string `json:"served"`
}

// NodeImpact tells whose highstate a commit changes.
type NodeImpact struct {
	// Compared counts the nodes whose highstate was compiled.
	Compared int      `json:"compared"`
	Affected []string `json:"affected"`
	// Groups gathers the affected nodes whose states differ alike, largest first. With many, the smallest are left out.
	Groups []NodeGroup `json:"groups"`
	// Unknown are the nodes without grains, or whose pillar fails to render.
	Unknown []string `json:"unknown"`
	// Unread names the unchanged SLS that only a real node can render. What they include is not known.
	Unread []string `json:"unread,omitempty"`
}

// NodeGroup is some nodes, and how their compiled states differ. What comes from pillar is masked.
type NodeGroup struct {
	Nodes  []string         `json:"nodes"`
	States []CompiledChange `json:"states"`
	// Problems are those that the highstate would newly have, or that keep a changed SLS from being compared.
	Problems []string `json:"problems,omitempty"`
}

// CompiledChange is a difference in one state of a highstate.
type CompiledChange struct {
	ID       string `json:"id"`
	Function string `json:"function"`
	SLS      string `json:"sls"`
	Change   string `json:"change"`
	// Diff is that of its arguments.
	Diff string `json:"diff"`
	// Uses names the changed files that it serves.
	Uses []string `json:"uses,omitempty"`
}
