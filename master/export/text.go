package export

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// quoted writes a text that HCL reads back as it is, with no interpolation.
func quoted(text string) hclwrite.Tokens {
	tokens := hclwrite.TokensForValue(cty.StringVal(text))
	if hasEscapeLookalike(text) {
		// hclwrite doubles the sign before a brace, which HCL misreads after another sign.
		for _, t := range tokens {
			t.Bytes = bytes.ReplaceAll(bytes.ReplaceAll(t.Bytes, []byte("$${"), []byte(`\u0024{`)), []byte("%%{"), []byte(`\u0025{`))
		}
	}
	return tokens
}

func hasEscapeLookalike(text string) bool {
	return strings.Contains(text, "$${") || strings.Contains(text, "%%{")
}

// document writes whole lines as a heredoc, where that keeps them the same.
func document(text string) hclwrite.Tokens {
	hidden := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }
	if !strings.HasSuffix(text, "\n") || strings.Contains(text, "EOT") || strings.ContainsFunc(text, hidden) || hasEscapeLookalike(text) {
		return quoted(text)
	}
	return hclwrite.Tokens{
		{Type: hclsyntax.TokenOHeredoc, Bytes: []byte("<<EOT\n")},
		{Type: hclsyntax.TokenStringLit, Bytes: []byte(strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text))},
		{Type: hclsyntax.TokenCHeredoc, Bytes: []byte("EOT")},
	}
}
