package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

// The line reader agrees with strings.Lines, whatever the limit.
func FuzzLineReader(f *testing.F) {
	f.Add(bom+"a\r\n\n"+strings.Repeat("b", 40)+"\nlast", uint8(20))
	f.Add(strings.Repeat("c", 15)+"\r\n"+strings.Repeat("d", 16), uint8(15))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		r := lineReader{in: bufio.NewReaderSize(iotest.HalfReader(strings.NewReader(text)), 16), limit: int(limit)}
		for want := range strings.Lines(text) {
			want = strings.TrimSuffix(strings.TrimSuffix(want, "\n"), "\r")
			got, err := r.next()
			if len(want) > int(limit) {
				equal(t, err, errLineTooLong)
			} else {
				equal(t, []any{string(got), err}, []any{strings.TrimPrefix(want, bom), nil})
			}
		}
		_, err := r.next()
		equal(t, err, io.EOF)
	})
}

// Opening a message in one pass gives what encoding/json gives level by level.
func FuzzOpenTree(f *testing.F) {
	for _, seed := range []string{`{"a":{"b" : [1,{}],"c":{"d":{}}} , "a":{"e":"\u00e9"}}`, `{"a":1,}`, `{"a"::1}`, `{"a":1]`, `{} {}`, ` 1 `, `:{}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, ok := openTree(data, 2)
		if len(data) < 10_000 { // Past that, the two count their limit on nesting from different places.
			equal(t, ok, json.Valid(data))
		}
		if want, isObject := decode[object](data); ok && isObject {
			equal(t, got.members, want)
			for name, raw := range want {
				inner, _ := decode[object](raw)
				equal(t, got.children[name].members, inner)
			}
		}
	})
}

// Whatever a provider sends, the reader fails or finishes, shows just the text
// that it returns, and reads a text alike however it is cut into events.
func FuzzStream(f *testing.F) {
	f.Add(event(args{"content": "a"}, "")+event(args{"reasoning": "b"}, "stop")+usageEvent+"data: [DONE]\n", uint8(1))
	f.Add(`{"choices":[{"message":{"content":"plain"}}]}`, uint8(2))
	f.Add("data: {\ndata: \"error\":[{\"message\":1}]}\n\n", uint8(3))
	f.Add(" <think>a</think>\n b<think>", uint8(0))
	f.Fuzz(func(t *testing.T, body string, step uint8) {
		read := func(body string) result {
			var shown strings.Builder
			resp := &http.Response{StatusCode: 200, Header: http.Header{"Content-Type": {"text/event-stream"}}}
			r := readAnswer(t.Context(), resp, strings.NewReader(body), testKey, func(s string) { shown.WriteString(s) })
			equal(t, shown.String(), r.Content)
			equal(t, r.failure != nil || r.FinishReason != "", true)
			equal(t, json.Valid(encode(r.sealed(testKey))), true)
			return r
		}
		read(body)

		var events strings.Builder
		text := []rune(body)
		for rest := text; len(rest) > 0; {
			n := min(len(rest), int(step)+1)
			events.WriteString(event(args{"content": string(rest[:n])}, ""))
			rest = rest[n:]
		}
		want := string(text)
		if inside, thinks := strings.CutPrefix(strings.TrimLeft(want, blanks), thinkOpen); thinks {
			_, want, _ = strings.Cut(inside, thinkClose)
			want = strings.TrimLeft(want, blanks)
		}
		equal(t, read(events.String()+event(args{}, "stop")).Content, want)
	})
}

// No other line changes one of ours, and a quoted value comes back as it went in.
func FuzzDotenv(f *testing.F) {
	f.Add("OTHER=\"open\n\xff=:\nexport", `a "b" \ c#d`)
	f.Add("SILICONFLOW_MODEL=old", `["\n\n", " #"]`)
	f.Add("", `{"stop":"#"}`)
	f.Fuzz(func(t *testing.T, noise, value string) {
		if value == "" || strings.ContainsAny(value, "\r\n") {
			t.Skip()
		}
		quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
		equal(t, parseDotenv(noise + "\n" + modelSetting + "=" + quoted + " # note")[modelSetting], value)
	})
}

// Arguments are refused, or else in range and fit to send.
func FuzzArguments(f *testing.F) {
	f.Add([]byte(`{"input_text":"x","temperature":"0.5","max_tokens":3.0,"stop":"[\"a\"]","seed":-1e3,"mode":"verify"}`))
	f.Add([]byte(`{"input_text":"x","top_p":"NaN","samples":1e99,"json_schema":{"a":[]},"needs":[2,"3"],"id":1,"keep":"TRUE"}`))
	f.Add([]byte(`{"input_text":"x","json_schema":" {\"a\":1}","max_rounds":"32","needs":"1"}`))
	cfg := loadConfig(func(string) string { return "" }, "", "testdata", "testdata")
	f.Fuzz(func(t *testing.T, data []byte) {
		p := plan{tasks: []json.RawMessage{data}}
		if !utf8.Valid(data) || !json.Valid(data) || p.prepare(cfg) != nil {
			return
		}
		s := p.steps[0]
		equal(t, strings.TrimSpace(s.input) != "" && s.id != "" && s.needs == nil &&
			s.temperature >= 0 && s.temperature <= 2 && s.topP >= 0 && s.topP <= 1 && s.maxTokens >= 1 && s.maxTokens <= 384_000 &&
			s.samples >= 1 && s.samples <= 32 && s.maxRounds >= 1 && s.maxRounds <= 32 && (s.schema == nil || json.Valid(s.schema)), true)
		s.messages = s.prompt()
		equal(t, bytes.Contains(encode(newDialect(cfg).body(s.chatRequest, nil).fields), []byte(`"role":"user"`)), true)
	})
}
