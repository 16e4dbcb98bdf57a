package chat

// What each provider expects, and what the server has learned about this one.

import (
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/wire"
)

// A Field is a member of a request body.
type Field struct {
	Name  string
	Value string // As JSON.
}

// Ollama reads the first of these, and llama-server and vLLM the second.
var genericSwitch = []Field{{"reasoning_effort", `"none"`}, {"chat_template_kwargs", `{"enable_thinking":false}`}}

var thinkingDisabled = []Field{{"thinking", `{"type":"disabled"}`}}

// thinkingOff has the fields that turn thinking off, by provider. Today's models think unless told not to.
var thinkingOff = map[string][]Field{
	"siliconflow": {{"enable_thinking", `false`}},
	"dashscope":   {{"enable_thinking", `false`}},
	"deepseek":    thinkingDisabled,
	"zai":         thinkingDisabled,
	"moonshot":    thinkingDisabled,
	"minimax":     thinkingDisabled,
	"volcengine":  thinkingDisabled,
	"openrouter":  {{"reasoning", `{"effort":"none"}`}},
	"openai":      {{"reasoning_effort", `"none"`}},
	"generic":     genericSwitch,
	"ollama":      genericSwitch,
	"llamacpp":    genericSwitch,
	"vllm":        genericSwitch,
	"none":        nil,
}

// Providers returns the names of the dialects.
func Providers() []string { return slices.Sorted(maps.Keys(thinkingOff)) }

// A fieldKey identifies a field together with its value, which may be large.
type fieldKey struct {
	name     string
	checksum uint32
}

func (f Field) key() fieldKey { return fieldKey{f.Name, crc32.ChecksumIEEE([]byte(f.Value))} }

// refusedFields are the fields to leave out. The value is true if the provider
// named the field, and false for a guess, which holds for one request only.
type refusedFields map[fieldKey]bool

// anyMaxTokens stands for max_tokens with any value.
var anyMaxTokens = fieldKey{name: "max_tokens"}

// anySwitch stands for all the fields that turn thinking off.
var anySwitch = fieldKey{name: "thinking off"}

// efforts are how much a model may be asked to think, the least first.
var efforts = []string{"none", "minimal", "low", "medium", "high"}

// withEffort returns what to send in place of a switch, to ask for an effort.
func (f Field) withEffort(effort string) Field {
	if strings.HasSuffix(f.Name, "thinking") && effort != "none" { // It is only on or off.
		return Field{"reasoning_effort", `"` + effort + `"`}
	}
	for _, own := range efforts {
		f.Value = strings.Replace(f.Value, `"`+own+`"`, `"`+effort+`"`, 1)
	}
	return f
}

// A dialect is all that the server remembers about its provider from one call to the next.
type dialect struct {
	model string
	extra wire.Object

	mu            sync.Mutex
	name          string // One of Providers.
	refused       refusedFields
	switchesWork  bool  // A request with them has been answered.
	longestPrompt int64 // In tokens.
}

func newDialect(cfg Config) *dialect {
	return &dialect{model: cfg.Model, extra: cfg.Extra, name: cfg.Provider, refused: refusedFields{}}
}

// learn replaces the generic dialect with that of the software, if a reply showed which it is.
func (d *dialect) learn(software string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.name == "generic" && software != "" {
		d.name = software
	}
}

// remember leaves the fields that the provider named out of all later requests, once b has been answered.
func (d *dialect) remember(b body, refused refusedFields) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.switchesWork = d.switchesWork || len(b.switches) > 0
	for key, named := range refused {
		if named {
			d.refused[key] = true
		}
	}
}
