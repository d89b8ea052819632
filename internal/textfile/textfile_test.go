package textfile

import "testing"

func TestClean(t *testing.T) {
	for saved, want := range map[string]string{
		"":                             "",
		"é\n":                          "é\n",
		"\xef\xbb\xbfé\r\nb":           "é\nb",
		"a\rb\ufeff":                   "a\rb\ufeff",
		"latin \xe9":                   "latin \xe9",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é\n",
		"\xfe\xff\xd8\x3d\xde\x00":     "😀",
	} {
		if got := Clean([]byte(saved)); got != want {
			t.Errorf("Clean(%q) = %q, want %q", saved, got, want)
		}
	}
}
