package main

// What the thinking model reads. This is the product's user interface, so it
// assumes that the reader has seen nothing else. Some clients never show the
// instructions, so each description stands alone; all cut a text at 2 KB.

import (
	"fmt"
	"strings"
)

const instructions = `This server gives you a worker: a fast, cheap model that does not think. What it writes does not count against your output limit.

Delegating pays when the work is long to write but easy to specify and check: drafting, translating, summarising, extracting, reading many files, a second opinion. It does not pay when explaining a task takes more words than doing it, or for subtle reasoning. Keep the planning, the hard steps and the final judgement.

The worker sees only what you send: not this conversation, not your earlier calls, no tools. Give it every fact it needs, one clear goal and the form of the answer. It can be confidently wrong, so check what matters.

What to use:
- One task: chat_agent. A plain call ends at the default stop, normally the first blank line; stop: [] lifts that, as does any argument below.
- A long answer: max_rounds, which continues it past max_tokens.
- One short answer that must be right (a number, a name, yes or no): samples, 5 to 16. Read vote.tally: a split vote means that you should work it out yourself.
- Text that is on disk: files, if listed. Never retype a file.
- Data for a program: json_schema.
- Checking: mode verify. Ideas: mode diverge.
- Several tasks, or steps that feed each other: one chat_agent_batch. Tasks run side by side, and needs passes answers along without your reading or retyping them.

Results are JSON; read the notes. After a failure, action says what to do, and content keeps any text that arrived.`

const batchDescription = `Run a plan of up to 128 worker tasks in one call, side by side. Better than several chat_agent calls. ` +
	`A task takes chat_agent's arguments, and has no default stop. It sees only context, its own arguments, and the answers of the tasks in its needs. ` +
	`Example: tasks "a" and "b" each summarise a text, and a third with needs ["a","b"] compares them. ` +
	`Returns results in order; an answer that another task used is left out unless keep is true. A failure stops only the tasks that need it.`

func chatDescription(cfg *config) string {
	text := `Hand one self-contained task to a fast, cheap, non-thinking worker model. Pays for work that is long to write but easy to specify and check; ` +
		`not for subtle reasoning or one-liners. The worker sees only what you pass and remembers nothing. ` +
		`Returns JSON with content and notes. On failure, action says what to do: fix_input, retry, backoff, or report to the user.`
	if len(cfg.stop) > 0 {
		text += fmt.Sprintf(` A plain call ENDS at the first of %s: pass stop: [] for more than a paragraph.`, encode(cfg.stop))
	}
	if cfg.roots != nil {
		var paths []string
		for _, r := range cfg.roots {
			paths = append(paths, r.path)
		}
		text += " Files can be read under " + excerpt(strings.Join(paths, ", ")) + "."
	}
	return text
}
