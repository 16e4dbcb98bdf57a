package main

// Saving: a conversation as JSON and Markdown, and the one way that files are written.

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"thinking-agent-mcp/internal/console"
)

// formatVersion is in all JSON that the lab saves. Fields may be added under
// one version; any other change needs a new one, and a reader for the old.
const formatVersion = 1

type transcript struct {
	Format      int       `json:"format"`
	Started     time.Time `json:"started"`
	Tag         string    `json:"tag,omitempty"`
	Model       string    `json:"model"`
	WorkerModel string    `json:"worker_model"`
	WithTool    bool      `json:"with_tool"`
	Turns       []turn    `json:"turns"`

	name string // Its path, without the ending.
}

func newTranscript(l *lab, tag string, withTool bool) *transcript {
	now := time.Now().Truncate(time.Second)
	name := "chat-" + now.Format("20060102-150405-") + rand.Text()[:4] // Two may start in one second.
	if tag != "" {
		name += "-" + tag
	}
	return &transcript{formatVersion, now, tag, l.thinker.model, l.workerModel, withTool, nil, filepath.Join("results", name)}
}

func (t *transcript) save(l *lab) error {
	if err := l.saveJSON(t.name+".json", t); err != nil {
		return err
	}
	return l.save(t.name+".md", t.markdown())
}

// markdown puts all that a person or a model wrote inside fences, where it stays text.
func (t *transcript) markdown() string {
	var md strings.Builder
	section := func(title, text string) {
		if text == "" {
			return
		}
		fence := "```"
		for strings.Contains(text, fence) {
			fence += fence
		}
		fmt.Fprintf(&md, "\n### %s\n\n%stext\n%s\n%[2]s\n", title, fence, console.Printable(text))
	}
	fmt.Fprintf(&md, "# Conversation of %s\n", t.Started.Format(time.DateTime))
	section("Set-up", fmt.Sprintf("thinking model: %s\nworker: %s\nwith the tool: %v", t.Model, t.WorkerModel, t.WithTool))
	for i, turn := range t.Turns {
		fmt.Fprintf(&md, "\n## Turn %d\n", i+1)
		section("Question", turn.Question)
		for _, step := range turn.Steps {
			section("Thinking", step.Thinking)
			section("Reply", step.Text)
			for _, call := range step.Calls {
				section("Tool call", call.Tool+" "+call.Arguments)
				section("Tool result", call.Result)
			}
		}
		section("Error", turn.Error)
		fmt.Fprintf(&md, "\n%s\n", turn.summary())
	}
	return md.String()
}

func (l *lab) saveJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return l.save(name, string(data)+"\n")
}

func (l *lab) save(name, text string) error { return writeFile(l.path(name), l.redact(text)) }

// writeFile replaces a file in one step, so that a crash leaves the old one whole.
func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".tmp", []byte(text), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}
