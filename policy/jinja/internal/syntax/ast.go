// Package syntax parses Jinja2 templates, with the tags that Salt adds, into a
// tree. Start at [Parse].
package syntax

// Pos is a byte offset in the source. Every node embeds one.
type Pos int32

// At returns the position itself, which makes its embedder a [Node].
func (p Pos) At() Pos { return p }

// Node is an expression or a statement.
type Node interface{ At() Pos }

// Args are the arguments of a call, a filter or a test.
type Args struct {
	Positional     []Node
	Keywords       []Keyword
	Star, StarStar Node
}

// Keyword is name=value, as an argument or as a macro's parameter. A parameter
// without a default has no Value.
type Keyword struct {
	Name  string
	Value Node
}

// Expressions.
type (
	// Const is a literal: nil, bool, int64, *big.Int, float64 or string.
	Const struct {
		Pos
		Value any
	}
	// Name is a variable.
	Name struct {
		Pos
		Name string
	}
	// List is [a, b].
	List struct {
		Pos
		Items []Node
	}
	// Tuple is (a, b).
	Tuple struct {
		Pos
		Items []Node
	}
	// Dict is {k: v}; Items holds keys and values in turn.
	Dict struct {
		Pos
		Items []Node
	}
	// Unary is -x, +x or not x.
	Unary struct {
		Pos
		Op string
		X  Node
	}
	// Binary is arithmetic, "and" or "or".
	Binary struct {
		Pos
		Op          string
		Left, Right Node
	}
	// Concat is a ~ b ~ c.
	Concat struct {
		Pos
		Parts []Node
	}
	// Compare is a chain such as a < b <= c, with one operand more than Ops.
	Compare struct {
		Pos
		Ops      []string
		Operands []Node
	}
	// Cond is "Then if Test else Else"; Else may be nil.
	Cond struct {
		Pos
		Test, Then, Else Node
	}
	// Attr is x.name.
	Attr struct {
		Pos
		X    Node
		Name string
	}
	// Item is x[key].
	Item struct {
		Pos
		X, Key Node
	}
	// Slice is x[start:stop:step]; any bound may be nil.
	Slice struct {
		Pos
		X, Start, Stop, Step Node
	}
	// Call is fn(args).
	Call struct {
		Pos
		Fn Node
		Args
	}
	// Filter is "x | name(args)" or, with IsTest, "x is name(args)".
	Filter struct {
		Pos
		X      Node
		Name   string
		IsTest bool
		Args
	}
	// Captured is the text of the Capture around it. Nothing is evaluated before it.
	Captured struct{ Pos }
)

// Statements.
type (
	// Text is literal output.
	Text struct {
		Pos
		Text string
	}
	// Print is {{ x }}. Raw output, as of a filter block, is never escaped.
	Print struct {
		Pos
		X   Node
		Raw bool
	}
	// If has one body for each test, and an optional Else.
	If struct {
		Pos
		Tests  []Node
		Bodies [][]Node
		Else   []Node
	}
	// For is a loop; Test may be nil.
	For struct {
		Pos
		Target, Over, Test Node
		Recursive          bool
		Body, Else         []Node
	}
	// Set assigns to a Name, a Tuple of targets, or an Attr of a namespace.
	Set struct {
		Pos
		Target, Value Node
	}
	// Capture takes the text that Body writes, for Then to use.
	Capture struct {
		Pos
		Then Node
		Body []Node
	}
	// With runs Body in a scope of its own.
	With struct {
		Pos
		Targets, Values, Body []Node
	}
	// Macro defines a macro. As an expression, it is the body of a call block.
	Macro struct {
		Pos
		Name   string
		Params []Keyword
		Body   []Node
	}
	// Block is a part that a child template can replace.
	Block struct {
		Pos
		Name             string
		Scoped, Required bool
		Body             []Node
	}
	// Extends names the parent template.
	Extends struct {
		Pos
		Template Node
	}
	// Include writes another template's output.
	Include struct {
		Pos
		Template                   Node
		IgnoreMissing, WithContext bool
	}
	// Import binds a template's module to As, or else its Names to Aliases.
	Import struct {
		Pos
		Template       Node
		As             string
		Names, Aliases []string
		WithContext    bool
	}
	// Do evaluates an expression for its effects.
	Do struct {
		Pos
		X Node
	}
	// Jump is break or continue.
	Jump struct {
		Pos
		Break bool
	}
	// Autoescape sets whether the output of Body is escaped for HTML.
	Autoescape struct {
		Pos
		On   Node
		Body []Node
	}
)
