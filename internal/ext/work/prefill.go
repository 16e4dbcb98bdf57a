package work

// Prefill: having the model continue from the middle of its own answer.

import (
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/wire"
)

// prefill returns req with text as the start of its answer, and whether the provider supports that.
func (r Runner) prefill(req chat.Request, text string) (prefilled chat.Request, supported bool) {
	req.Exact = true // The same fields got the text so far, so a refusal can only be of prefill.
	last := message("assistant", text)
	switch r.Provider() {
	case "siliconflow":
		req.Required = []chat.Field{{Name: "prefix", Value: string(wire.AppendString(nil, text))}}
		return req, true
	case "dashscope":
		last.Flag = "partial"
	case "deepseek":
		if !strings.HasSuffix(r.Config().Endpoint.Path, "/beta/chat/completions") {
			return req, false
		}
		last.Flag = "prefix"
	case "vllm":
		req.Required = []chat.Field{
			{Name: "continue_final_message", Value: "true"},
			{Name: "add_generation_prompt", Value: "false"},
		}
	case "ollama", "llamacpp":
	default:
		return req, false
	}
	req.Messages = append(slices.Clip(req.Messages), last)
	return req, true
}
