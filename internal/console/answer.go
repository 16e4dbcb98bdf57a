package console

import (
	"io"
	"strings"

	"thinking-agent-mcp/internal/settings"
)

// An Answer prints text as it arrives, with the secrets redacted.
type Answer struct {
	Out     io.Writer
	Secrets settings.Secrets
	OnError func()
	Err     error // The first error from Out.

	shown strings.Builder
	held  string // What could be the start of a secret.
}

// Add prints the next part of the text.
func (a *Answer) Add(part string) {
	text := a.Secrets.Redact(a.held + part)
	n := 0
	for _, secret := range a.Secrets {
		for size := range len(secret) {
			if size > n && strings.HasSuffix(text, secret[:size]) {
				n = size
			}
		}
	}
	a.held = text[len(text)-n:]
	a.print(text[:len(text)-n])
}

// Finish prints the rest of the whole text, and ends its line. It reports
// whether what had been printed was the start of that.
func (a *Answer) Finish(text string) (exact bool) {
	text = a.Secrets.Redact(text)
	rest, exact := strings.CutPrefix(text, a.shown.String())
	if !exact {
		rest = a.held + "\n" + text
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		rest += "\n"
	}
	a.print(rest)
	return exact
}

func (a *Answer) print(text string) {
	a.shown.WriteString(text)
	err := Print(a.Out, text)
	if err != nil && a.Err == nil {
		a.Err = err
		a.OnError()
	}
}
