package main

// Tool calls that arrive as text. llama-server learns a model's form of call from
// how its chat template shows past ones, and SmolLM3's template shows none.

import (
	"crypto/rand"
	"encoding/json"
	"strings"
)

// writtenCalls returns the calls in the <tool_call> blocks of an answer, but not of its thinking.
func writtenCalls(text string) (calls []toolCall) {
	if strings.Contains(text, "<think>") {
		_, text, _ = strings.Cut(text, "</think>")
	}
	for _, block := range strings.Split(text, "<tool_call>")[1:] {
		block, _, closed := strings.Cut(block, "</tool_call>")
		if !closed {
			continue
		}
		var written struct {
			Name      string
			Arguments json.RawMessage
		}
		if json.Unmarshal([]byte(block), &written) != nil {
			written.Arguments = json.RawMessage(block) // It goes back to the model, as any malformed call does.
		}
		calls = append(calls, toolCall{ID: "call_" + rand.Text(), Type: "function", Function: function{written.Name, string(written.Arguments)}})
	}
	return calls
}
