package console

// What is piped in.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"thinking-agent-mcp/internal/tool"
)

// readStdin returns all of stdin, if that has at most limit bytes.
func (c Console) readStdin(ctx context.Context, limit int) ([]byte, error) {
	if IsTerminal(c.Stdin) {
		fmt.Fprintln(c.Stderr, "Type the text, then Ctrl-D (on Windows, Ctrl-Z and Enter).")
	}
	var data []byte
	done := make(chan error, 1)
	go func() { // A Read cannot be interrupted, and Ctrl-C must end the wait.
		var err error
		data, err = io.ReadAll(io.LimitReader(c.Stdin, int64(limit)+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, errors.New("stdin had not ended; if nothing is piped in, add </dev/null")
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("stdin cannot be read: %w", err)
		}
	}
	if len(data) > limit {
		return nil, fmt.Errorf("stdin is over the limit of %d MiB, so split it", limit>>20)
	}
	return data, nil
}

// PrependStdin puts what is piped in before input_text, after filter if that
// is not nil. It reads a terminal only if there is no input_text.
func (t *Typed) PrependStdin(filter func(piped string) string) error {
	text := strings.Join(t.Arguments["input_text"], " ")
	if t.StdinIsTerminal && text != "" {
		return nil
	}
	data, err := t.ReadStdin(tool.MaxPrompt)
	piped := strings.TrimPrefix(string(data), "\ufeff")
	if filter != nil {
		piped = filter(piped)
	}
	if piped != "" && text != "" {
		piped = strings.TrimSuffix(piped, "\n") + "\n\n"
	}
	t.Arguments["input_text"] = []string{piped + text}
	return err
}
