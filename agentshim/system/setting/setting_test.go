package setting

import "testing"

func TestSpellingsOfALocale(t *testing.T) {
	for other, want := range map[string]bool{"en_GB.utf8": true, "en_GB.UTF-8 UTF-8": true, "en_GB ISO-8859-1": false, "en_US.utf8": false} {
		if sameLocale("en_GB.UTF-8")(other) != want {
			t.Errorf("%s: want %v", other, want)
		}
	}
}

func TestAnAnswerIsOneLine(t *testing.T) {
	for _, bad := range []answerArgs{{"p", "q", "string", "a\np r string b"}, {"p", "q r", "string", "a"}, {"p", "q", "", "a"}} {
		if line, err := bad.line(); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}
