package netconf

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestMessagesSurviveFramingAndEscaping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var wire bytes.Buffer
		f := framer{from: bufio.NewReader(iotest.OneByteReader(&wire)), to: &wire, chunked: rapid.Bool().Draw(t, "chunked")}
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{endOfMessage, "\n##\n", "\n#1\n", "</a>", "&", "\r", "é", `"`}))
		text := strings.Join(pieces.Draw(t, "text"), "")
		if err := f.write(Element("a", text)); err != nil {
			t.Fatal(err)
		}
		message, err := f.read()
		if err != nil {
			t.Fatal(err)
		}
		if document, err := ParseXML(message); err != nil || document.Find("a").Value != text || wire.Len() > 0 {
			t.Fatalf("%q, %v", message, err)
		}
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestBrokenAnswers(t *testing.T) {
	for _, c := range []struct {
		from    io.Reader
		chunked bool
		want    error
	}{
		{strings.NewReader("<a/>]]>"), false, io.EOF},
		{endless{}, false, errTooLong},
		{endless{}, true, errFraming},
		{strings.NewReader("\n#9\n<a/>"), true, io.EOF},
		{strings.NewReader("\n#4000000000\n"), true, errTooLong},
		{strings.NewReader("\n#-1\n"), true, errFraming},
	} {
		if _, err := (&framer{from: bufio.NewReader(c.from), chunked: c.chunked}).read(); err != c.want { //nolint:errorlint // none is wrapped
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
	for _, text := range []string{"<a>", "</config><commit/>", "<a></b>", "hostname a", "<a>&x;</a>", strings.Repeat("<a>", 999) + strings.Repeat("</a>", 999)} {
		if _, err := ParseXML(text); err == nil {
			t.Errorf("%.20q is taken for XML", text)
		}
	}
}

func TestInnerKeepsPrefixes(t *testing.T) {
	document, err := ParseXML(`<config xmlns:t="urn:t"><a xmlns="urn:a"><!-- x --><b t:op='"'>t:x</b><c></c></a></config>`)
	want := "<a xmlns=\"urn:a\" xmlns:t=\"urn:t\">\n  <b t:op=\"&quot;\">t:x</b>\n  <c/>\n</a>\n"
	if err != nil || document.Find("config").Inner() != want {
		t.Errorf("got %s, %v", document.Find("config").Inner(), err)
	}
}

func FuzzParseXML(f *testing.F) {
	f.Add(`<?xml version="1.0"?><a xmlns:t="u"><t:b c="d">e<![CDATA[<]]></t:b></a>`)
	f.Fuzz(func(t *testing.T, text string) {
		if document, err := ParseXML(text); err == nil && strings.Contains(document.Inner(), endOfMessage) {
			t.Errorf("%q would end a message", text)
		}
	})
}
