package client

// Field describes one field of a spec. The masters read it from the field's tags:
//
//	json:"name,omitempty"  its name
//	help:"A sentence."
//	required:"true"
//	choices:"a,b"          the values that a text may have
//	ref:"group"            the text, or each of a list, names a resource of that kind
//	long:"true"            the text has several lines
//	secret:"true"          the text is sealed, and never shown. With the name of a field in
//	                       place of true, it must be given again whenever that field changes
type Field struct {
	Name     string    `json:"name"`
	Type     FieldType `json:"type"`
	Help     string    `json:"help"`
	Required bool      `json:"required,omitempty"`
	Choices  []string  `json:"choices,omitempty"`
	Ref      string    `json:"ref,omitempty"`
	Long     bool      `json:"long,omitempty"`
	Secret   string    `json:"secret,omitempty"`
	// Nullable is set where leaving the field out is not the same as false or zero.
	Nullable bool `json:"nullable,omitempty"`
	// Fields describes the members of an Object, or of each of Objects.
	Fields []Field `json:"fields,omitempty"`
}

// FieldType is the shape of a field's value.
type FieldType string

// The types of field.
const (
	TypeText     FieldType = "text"
	TypeDuration FieldType = "duration"
	TypeInteger  FieldType = "integer"
	TypeNumber   FieldType = "number"
	TypeBool     FieldType = "bool"
	TypeTexts    FieldType = "texts"    // a list of texts
	TypeTextMap  FieldType = "text_map" // texts by name
	TypeObject   FieldType = "object"
	TypeObjects  FieldType = "objects"
	TypeAny      FieldType = "any" // any JSON
)
