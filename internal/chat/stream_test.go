package chat_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/rig"
)

// Whatever a provider sends, the reader fails or finishes, shows just the text
// that it returns, and reads a text alike however it is cut into events.
func FuzzStream(f *testing.F) {
	f.Add(rig.Event(rig.Args{"content": "a"}, "")+rig.Event(rig.Args{"reasoning": "b"}, "stop")+rig.UsageEvent+"data: [DONE]\n", uint8(1))
	f.Add(`{"choices":[{"message":{"content":"plain"}}]}`, uint8(2))
	f.Add("data: {\ndata: \"error\":[{\"message\":1}]}\n\n", uint8(3))
	f.Add(" <think>a</think>\n b<think>", uint8(0))
	f.Fuzz(func(t *testing.T, body string, step uint8) {
		const blanks = " \t\r\n"
		read := func(body string) (s chat.Reply, shown string) {
			synctest.Test(t, func(t *testing.T) {
				request := chat.Request{Defaults: rig.Defaults}
				request.Messages = []chat.Message{{Role: "user"}}
				caller := rig.Connect(t, rig.Streams(body)).Client.NewCaller()
				s = caller.Complete(t.Context(), request, func(piece string) { shown += piece })
			})
			rig.True(t, shown == s.Text || strings.Contains(shown, "</think>") && strings.HasSuffix(shown, s.Text))
			rig.True(t, s.Err != nil || s.Finish != "")
			rig.True(t, utf8.ValidString(s.Text))
			return s, shown
		}
		read(body)

		var events strings.Builder
		text := []rune(body)
		for rest := text; len(rest) > 0; {
			n := min(len(rest), int(step)+1)
			events.WriteString(rig.Event(rig.Args{"content": string(rest[:n])}, ""))
			rest = rest[n:]
		}
		want := string(text)
		for _, tag := range []string{"<think>", "<thinking>", "<thought>"} {
			if inside, thinks := strings.CutPrefix(strings.TrimLeft(string(text), blanks), tag); thinks {
				_, want, _ = strings.Cut(inside, "</"+tag[1:])
				want = strings.TrimLeft(want, blanks)
			}
		}
		_, shown := read(events.String() + rig.Event(rig.Args{}, "stop"))
		rig.Equal(t, shown, want)
	})
}
