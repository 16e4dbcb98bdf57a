package main

// Tool calls that arrive as text. llama-server learns a model's form of call from
// how its chat template shows past ones, and SmolLM3's template shows none.

import (
	"crypto/rand"
	"encoding/json"
	"strings"
)

type writtenCall struct {
	Name      string
	Arguments json.RawMessage
}

func (w writtenCall) toolCall() toolCall {
	return toolCall{ID: "call_" + rand.Text(), Type: "function", Function: function{w.Name, string(w.Arguments)}}
}

// writtenCalls returns the calls of an answer, but not of its thinking: those in
// <tool_call> blocks or, as SmolLM3 drops the tags after it has thought, one that opens the answer.
func writtenCalls(text string) (calls []toolCall) {
	if strings.Contains(text, "<think>") {
		_, text, _ = strings.Cut(text, "</think>")
	}
	var bare writtenCall
	if json.NewDecoder(strings.NewReader(text)).Decode(&bare) == nil && bare.Name != "" && bare.Arguments != nil {
		return []toolCall{bare.toolCall()}
	}
	for _, block := range strings.Split(text, "<tool_call>")[1:] {
		block, _, closed := strings.Cut(block, "</tool_call>")
		if !closed {
			continue
		}
		var tagged writtenCall
		if json.Unmarshal([]byte(block), &tagged) != nil {
			tagged.Arguments = json.RawMessage(block) // It goes back to the model, as any malformed call does.
		}
		calls = append(calls, tagged.toolCall())
	}
	return calls
}
