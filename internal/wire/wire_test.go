package wire_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

// The line reader agrees with strings.Lines, whatever the limit.
func FuzzLineReader(f *testing.F) {
	f.Add(rig.BOM+"a\r\n\n"+strings.Repeat("b", 40)+"\nlast", uint8(20))
	f.Add(strings.Repeat("c", 15)+"\r\n"+strings.Repeat("d", 16), uint8(15))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		r := wire.LineReader{In: bufio.NewReaderSize(iotest.HalfReader(strings.NewReader(text)), 16), Limit: int(limit)}
		for want := range strings.Lines(text) {
			want = strings.TrimSuffix(strings.TrimSuffix(want, "\n"), "\r")
			got, err := r.Next()
			if len(want) > int(limit) {
				rig.Equal(t, err, wire.ErrTooLong)
			} else {
				rig.Equal(t, string(got), strings.TrimPrefix(want, rig.BOM))
				rig.Equal(t, err, nil)
			}
		}
		_, err := r.Next()
		rig.Equal(t, err, io.EOF)
	})
}

// Members gives what encoding/json gives, at every level.
func FuzzMembers(f *testing.F) {
	for _, seed := range []string{`{"a":{"b" : [1,{}],"c":{"d":{}}} , "a":{"e":"\u00e9"}}`, `{"a\"":"\\",":":"},"}`, `{ }`, `{"":null}`, ` 1 `, `[{}]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !json.Valid(data) {
			t.Skip()
		}
		want, _ := wire.Decode[wire.Object](data)
		rig.Equal(t, wire.Members(bytes.TrimSpace(data)), want)
		for _, raw := range want {
			inner, _ := wire.Decode[wire.Object](raw)
			rig.Equal(t, wire.Members(raw), inner)
		}
	})
}

func FuzzAppendString(f *testing.F) {
	f.Add("a\"\\\n\x00\x1f", "é\u2028<")
	f.Fuzz(func(t *testing.T, a, b string) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) {
			t.Skip()
		}
		raw := wire.AppendString(nil, a, b)
		got, _ := wire.String(raw)
		rig.True(t, json.Valid(raw))
		rig.Equal(t, got, a+b)
	})
}

func TestElementsKnowTheirPlace(t *testing.T) {
	for _, text := range []string{`{"a" : [1,"]"] ,
"b":{"c":"\""}}`, `[ [1,"]"] ,{"c":"\""} ]`} {
		var values []string
		for e := range wire.Elements([]byte(text)) {
			values = append(values, text[e.Offset:e.Offset+len(e.Value)])
		}
		rig.Equal(t, values, []string{`[1,"]"]`, `{"c":"\""}`}, text)
	}
}

func TestMergeKeepsTheOrderOfMembers(t *testing.T) {
	rig.Equal(t, string(wire.Merge([]byte(`{"b":"<"}`), []byte("null"), []byte("{}"), []byte(`{"a":{}}`))), `{"b":"<","a":{}}`)
}

func TestTextIsWrittenAsItIs(t *testing.T) {
	encoded := wire.Encode("a < b")
	rig.Equal(t, string(encoded), `"a < b"`)
	rig.Equal(t, wire.Text(encoded)+wire.Text([]byte("12")), "a < b12")
}
