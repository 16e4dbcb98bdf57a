package main

// What the thinking model reads. This is the product's user interface, so it
// assumes that the reader has seen nothing else. Clients cut each text at 2 KB.

import "fmt"

const instructions = `This server gives you a worker: a fast, cheap model that does not think. What it writes does not count against your output limit.

Delegate work that is long to write but easy to specify and check: drafting, translating, summarising, extracting, listing cases, a second opinion. Keep the planning, the hard steps and the final judgement. If explaining a task takes more words than doing it, do it yourself.

The worker sees only what you send: not this conversation, not your earlier calls, no tools. Give it every fact it needs, one clear goal and the form of the answer. It can be confidently wrong, so check what matters.`

func chatDescription(defaultStop []string) string {
	text := `Hand one self-contained task to a fast, cheap, non-thinking worker model. It sees only what you pass, and remembers nothing between calls. ` +
		`Returns JSON: the answer in content, and notes that you should read. ` +
		`On failure, action says what to do (fix_input, retry, backoff, or report to the user), and content has any text that arrived.`
	if len(defaultStop) > 0 {
		text += fmt.Sprintf(` By default the answer ENDS at the first of %s: pass stop: [] for more than a short answer.`, encode(defaultStop))
	}
	return text
}
