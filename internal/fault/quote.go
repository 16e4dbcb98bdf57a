package fault

// Putting text of unknown length into a message.

import (
	"fmt"
	"strings"
)

// Quote returns the start of text, which may be a whole web page, in quotation marks.
func Quote(text string) string { return "“" + Excerpt(text, 500) + "”" }

// Excerpt returns at most n characters of text, on one line.
func Excerpt(text string, n int) string {
	return strings.Join(strings.Fields(Shorten(strings.TrimSpace(text), n)), " ")
}

// Shorten returns text, or at most n characters of it and an ellipsis.
//
// The API key is redacted only where it is whole, so a word that could be a key is
// dropped rather than cut. If it is the only word, too little of it is kept to be a secret.
func Shorten(text string, n int) string {
	const keyCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+/="
	const harmlessLength = 10
	for i := range text {
		n--
		if n >= 0 {
			continue
		}
		kept := strings.TrimRight(text[:i], keyCharacters)
		if kept == "" {
			kept = text[:min(i, harmlessLength)]
		}
		return kept + "…"
	}
	return text
}

// FirstN returns the first n items, each shortened, and an item that says how many more there are.
func FirstN(items []string, n int) (first []string) {
	for _, item := range items[:min(n, len(items))] {
		first = append(first, Shorten(item, 400))
	}
	if len(items) > n {
		first = append(first, fmt.Sprintf("and %d more", len(items)-n))
	}
	return first
}

// JoinFirst joins the first n items with commas, and says how many more there are.
func JoinFirst(items []string, n int) string { return strings.Join(FirstN(items, n), ", ") }
