package console

import (
	"fmt"
	"io"
	"strings"
	"time"

	"thinking-agent-mcp/internal/settings"
)

// An Answer is printed as it arrives, with the key blanked.
type Answer struct {
	Out     io.Writer
	Key     string
	OnError func()
	Err     error // The first from Out.

	shown strings.Builder
	held  string // What could be the start of the key.
}

// Add prints the next piece.
func (a *Answer) Add(piece string) {
	text := settings.Blank(a.held+piece, a.Key)
	n := min(len(text), len(a.Key))
	for n > 0 && !strings.HasSuffix(text, a.Key[:n]) {
		n--
	}
	a.held = text[len(text)-n:]
	a.print(text[:len(text)-n])
}

// Finish prints the rest of the whole text, and ends its line. It reports
// whether what had been printed was the start of that.
func (a *Answer) Finish(text string) (exact bool) {
	text = settings.Blank(text, a.Key)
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

// ShowProgress keeps one line of a terminal up to date, until stop clears it.
func ShowProgress(w io.Writer, progress fmt.Stringer) (stop func()) {
	quit := make(chan struct{})
	width := 0
	go func() {
		for {
			select {
			case <-quit:
				return
			case <-time.After(250 * time.Millisecond):
				line := progress.String()
				width = max(width, len(line))
				fmt.Fprintf(w, "\r%-*s", width, line)
			}
		}
	}()
	return func() {
		quit <- struct{}{}
		fmt.Fprintf(w, "\r%*s\r", width, "")
	}
}
