package fence

import "strings"

// Finding a model's new version of a text in its reply. The text may have
// fences of its own, and the one that the model puts around it is often no longer.

// Unwrap returns what is inside the block that a model has put around its version of original, and whether that
// is plainly one block. If there is none, it returns the whole reply, less a stray half of one.
func Unwrap(reply, original string) (text string, isBlock bool) {
	lines := strings.Split(strings.Trim(reply, "\r\n"), "\n")
	found := fencesIn(lines)
	own := fencesIn(strings.Split(original, "\n"))
	if len(found) == 0 {
		return reply, false
	}
	first := found[0]
	last := found[len(found)-1]
	extra := len(found) - len(own)
	opens := first.opensWrapper(found, own)

	if closer := first.closer(found); opens && extra%2 == 0 && closer.line > first.line && closer.isBare() {
		inside := strings.Join(lines[first.line+1:closer.line], "\n")
		// A reply that is not wrapped may have gained a small block. What is around that is no remark.
		outside := len(reply) - len(inside)
		isSmall := len(inside) < outside && 2*len(inside) < len(original) && len(original) < 2*outside
		if !isSmall || first.length > 3 || first.line == 0 && closer.line == len(lines)-1 {
			// Otherwise it may be several, such as one with the change and one with a command.
			return inside, first.length > 3 || extra <= 2
		}
	}
	switch {
	case extra%2 == 0:
	case opens && first.line == 0:
		lines = lines[1:]
	case extra > 0 && last.isBare() && last.line == len(lines)-1:
		lines = lines[:last.line]
	}
	return strings.Join(lines, "\n"), false
}

// A fenceLine is a line that starts with three or more backticks.
type fenceLine struct {
	line     int
	length   int
	language string
}

func fencesIn(lines []string) (found []fenceLine) {
	for i, line := range lines {
		if fence, language := parse(line); strings.HasPrefix(fence, "`") { // Tildes also underline headings.
			found = append(found, fenceLine{i, len(fence), language})
		}
	}
	return found
}

func (f fenceLine) isBare() bool { return f.language == "" }

// opensWrapper reports whether f, the first of the fences found in a reply, is the model's and not the text's own.
func (f fenceLine) opensWrapper(found, own []fenceLine) bool {
	switch {
	case len(own) == 0 || f.length > own[0].length:
		return true
	case own[0].line == 0: // The text starts with a fence, so that must follow.
		return len(found) > 1 && found[1].line == f.line+1
	case f.line == 0:
		return true
	}
	return len(found) >= len(own)+2 && (f.isBare() || f.language != own[0].language)
}

// closer returns the fence that closes f. Only if f is longer than usual can the rules of Markdown be trusted.
func (f fenceLine) closer(found []fenceLine) fenceLine {
	for _, other := range found[1:] {
		if f.length > 3 && other.length >= f.length && other.isBare() {
			return other
		}
	}
	return found[len(found)-1]
}
