package work

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// An Outcome is how some work went. Even beside Err it has the text that was paid for.
type Outcome struct {
	chat.Reply
	Conclusion string // For a Brief task, the end of Text, if it has one.
	LacksFact  bool   // The worker has said so, in place of an answer.
	Rounds     int
	Vote       *Vote
	Missed     []string // The parts of the input that have no result.
	Notes      []string
}

// Whole reports whether the outcome can be used as it is. Saving it, forgetting
// a map's journal and a map's exit status all follow from this.
func (o Outcome) Whole() bool {
	return o.Err == nil && !o.Unfinished() && !o.tied() && !o.LacksFact && o.Missed == nil
}

func (o Outcome) tied() bool { return o.Vote != nil && !o.Vote.Decided }

// doubts returns the reasons not to build on the outcome. Each completes the words "a step that …".
func (o Outcome) doubts() (reasons []string) {
	if o.Unfinished() {
		reasons = append(reasons, "was cut")
	}
	if o.PromptTruncated {
		reasons = append(reasons, "may have overfilled the worker's context")
	}
	if o.tied() {
		reasons = append(reasons, "is one side of a tied vote")
	}
	if o.LacksFact {
		reasons = append(reasons, "lacked a fact")
	}
	return reasons
}

// Answer returns the conclusion if there is one, and otherwise the whole text.
func (o Outcome) Answer() string { return cmp.Or(o.Conclusion, o.Text) }

// Note tells the caller, once, something that it could not otherwise know.
func (o *Outcome) Note(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if line != "" && !slices.Contains(o.Notes, line) {
		o.Notes = append(o.Notes, line)
	}
}

// NoteWarnings notes what is doubtful about one reply of many. What holds for all of them is noted once, at the end.
func (o *Outcome) NoteWarnings(one chat.Reply) {
	for _, warning := range (chat.Reply{Finish: one.Finish, PromptTruncated: one.PromptTruncated}).Warnings() {
		o.Note("%s", warning)
	}
}

// AddCost adds the cost of another request, and what that showed of the provider.
func (o *Outcome) AddCost(other chat.Reply) {
	o.Usage = o.Usage.Plus(other.Usage)
	o.Model = cmp.Or(o.Model, other.Model)
	o.Thought = o.Thought || other.Thought
	if other.Err != nil {
		return // If dropping a field did not help, that field was not to blame.
	}
	for _, name := range other.Dropped {
		if !slices.Contains(o.Dropped, name) {
			o.Dropped = append(o.Dropped, name)
		}
	}
}

// languages has the names that models give to a block for a file with some extension, where those differ.
var languages = map[string]string{
	"python": "py", "javascript": "js", "typescript": "ts", "bash": "sh", "shell": "sh", "yaml": "yml",
	"rust": "rs", "ruby": "rb", "golang": "go", "kotlin": "kt", "csharp": "cs", "c++": "cpp", "perl": "pl",
}

// FileText returns text as it should be saved at path: without the fence that a model puts around a file, and,
// unless the file is prose itself, without the words and other blocks around that, which a note quotes.
// If it is not clear which block is the file, it sets the error of the outcome.
func (o *Outcome) FileText(path, text string) string {
	blocks, outside := fence.Split(text)
	isProse := textfile.HasExt(path, ".md", ".mdx", ".markdown", ".txt", ".rst", "")
	// A source file may show a block in a comment or a string of many lines.
	isQuoted := strings.Contains(outside, `"""`) || strings.Contains(outside, "/*") && strings.Contains(outside, "*/")
	if blocks == nil || (outside != "" || len(blocks) > 1) && (isProse || isQuoted) {
		return text
	}
	if len(blocks) > 1 {
		blocks = slices.DeleteFunc(blocks, func(b fence.Code) bool {
			return !textfile.HasExt(path, "."+b.Language, "."+languages[b.Language])
		})
		if len(blocks) != 1 {
			o.Err = cmp.Or(o.Err, fault.New(cause.SeveralBlocks, "It is not clear which of the answer's blocks is the file."))
			return text
		}
		outside = strings.Replace(text, blocks[0].Text, "…\n", 1)
	}
	if outside != "" {
		o.Note("Only the answer's code block was saved. Around it, the model wrote: %s", fault.Quote(outside))
	}
	return blocks[0].Text
}
