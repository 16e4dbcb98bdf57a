package check

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/ext/textfile"
)

// What can be said of a line of code, in any language.

var (
	importLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(import[ ({]|from \S+ import |(global )?using [\w. =<>]+;|(pub )?use [\w\\:{]|` +
			`require(_relative|_once)?[ (]|#\s*(include|import)\b|extern crate |(const|let|var) .*= require\()`)
	})
	directive = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^#(if|el|endif|region|endregion|pragma)`)
	})
	quoted = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\x60[^\x60]*\x60|//.*|# .*|(?m:^[ \t]*/?\*+ .*)`)
	})
)

func startsWithAny(line string, prefixes ...string) bool {
	line = strings.TrimSpace(line) + " "
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}

// IsImport reports whether a line starts an import.
func IsImport(line string) bool { return importLine().MatchString(strings.TrimSpace(line)) }

// isComment reports whether a line starts a comment. The spaces tell one from #include and --flag.
func isComment(line string) bool { return startsWithAny(line, "//", "/*", `"""`, "# ", "-- ") }

// IsPreface reports whether a line is one that belongs to the declaration below it: a comment or a decorator.
func IsPreface(line string) bool {
	return isComment(line) || startsWithAny(line, "* ", "*/", "@", "#[", "[")
}

// Closes reports whether a line ends a block.
func Closes(line string) bool { return startsWithAny(line, ")", "]", "}", "end ") }

// StartsDeclaration reports whether a line that follows a blank one starts a declaration, among some that are
// indented by level. Directives such as #if stand at the margin, whatever they are in.
func StartsDeclaration(line string, level int) bool {
	depth := len(textfile.Indentation(line))
	return depth <= level && !Closes(line) && (depth == level || !directive().MatchString(line))
}

// bracketPairs has each kind of bracket.
var bracketPairs = []string{"{}", "()", "[]"}

func countOpen(text, pair string) int {
	return strings.Count(text, pair[:1]) - strings.Count(text, pair[1:])
}

// OpenBrackets returns how many more brackets some code opens than it closes, outside its strings and comments.
func OpenBrackets(code string) (open int) {
	code = quoted().ReplaceAllString(code, "")
	for _, pair := range bracketPairs {
		open += countOpen(code, pair)
	}
	return open
}

// keepsBrackets reports whether two texts leave as many brackets of each kind open. Strings and comments are found
// only roughly, so it is enough if they do so either with those or without them.
func keepsBrackets(oldText, newText string) bool {
	return !slices.ContainsFunc(bracketPairs, func(pair string) bool {
		openInCode := func(text string) int { return countOpen(quoted().ReplaceAllString(text, ""), pair) }
		return countOpen(oldText, pair) != countOpen(newText, pair) && openInCode(oldText) != openInCode(newText)
	})
}

// A codeLine is a line of code that is not blank.
type codeLine struct {
	text       string // Without its ending.
	number     int    // From 0.
	afterBlank bool
}

func (l codeLine) depth() int { return len(textfile.Indentation(l.text)) }

// codeLines returns the lines of text that are not blank, and what each is compared by: its text, white space apart.
// White space may be a part of a string, so it counts inside a line that has a quote.
func codeLines(text string) (lines []codeLine, keys []string) {
	number := 0
	previous := -1
	for line := range strings.Lines(text) {
		line = csv.FirstLine(line)
		key := strings.Trim(line, " \t")
		isUneven := strings.Contains(key, "\t") || strings.Contains(key, "  ")
		if isUneven && !strings.ContainsAny(key, "\"'`") {
			key = strings.Join(strings.FieldsFunc(key, func(r rune) bool { return r == ' ' || r == '\t' }), " ")
		}
		if key != "" {
			lines = append(lines, codeLine{line, number, number > previous+1})
			keys = append(keys, key)
			previous = number
		}
		number++
	}
	return lines, keys
}

// findShifted returns the first new line that is the same as an old one but for its indentation, while the line
// above it is just as it was. No change explains that, as it would for the body of a block that is added or removed.
func findShifted(before, after []codeLine, edits []diff.Edit) (shifted codeLine, found bool) {
	var i, lost int
	for _, e := range append(slices.Clip(edits), diff.Edit{Start: len(before)}) {
		wasInPlace := i == 0 && lost == 0
		for ; i < e.Start; i++ {
			isInPlace := before[i].depth() == after[i-lost].depth()
			if wasInPlace && !isInPlace {
				return after[i-lost], true
			}
			wasInPlace = isInPlace
		}
		i = e.End
		lost += e.Lost()
	}
	return shifted, false
}
