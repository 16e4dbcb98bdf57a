package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"
)

// exampleTool is the lesson's wordCount, under a name that will not clash with a reader's copy.
func exampleTool() tool {
	declare := func(text *string) arguments {
		return arguments{requiredTextArg(text, "text", "The text to count.")}
	}
	return tool{
		Name:        "word_count",
		Description: "Counts the words in a text.",
		InputSchema: declare(new(string)).schema(),
		Annotations: annotations{ReadOnlyHint: true},
		call: func(_ context.Context, values object, _ *progress) toolOutput {
			var text string
			if _, faults := declare(&text).parse(values); faults != nil {
				return toolOutput{text: strings.Join(faults, "; "), failed: true}
			}
			return toolOutput{text: fmt.Sprint(len(strings.Fields(text)))}
		},
	}
}

func Example_addingATool() {
	s := &server{tools: []tool{exampleTool()}, log: slog.New(slog.DiscardHandler)}
	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"word_count","arguments":{"text":"one two three"}}}`
	s.serve(context.Background(), strings.NewReader(call), os.Stdout)
	// Output: {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"3"}]}}
}

func TestTheLessonShowsThatTool(t *testing.T) {
	body := regexp.MustCompile(`(?s)func exampleTool(.*?\n}\n)`).FindStringSubmatch(readFile(t, "example_test.go"))[1]
	mentions(t, readFile(t, "docs/learn-mcp.md"), "func wordCount"+body)
}
