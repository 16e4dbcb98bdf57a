package edit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/mapper/edit/check"
	"thinking-agent-mcp/internal/ext/textfile"
)

// The argument imports: whole lines that the server adds to the head of each file that a patch changes.

// preamble matches a line that must stay above a file's imports.
var preamble = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(package |namespace [\w.\\]+;|<\?php|declare ?\(|#!|//!|/// <ref|@file:|["']use \w+["']|` +
		`#pragma once|#ifndef \w+_H\w*\s*$|#define \w+_H\w*\s*$|[rRuU]?("""|'''))`)
})

// A head is the top of a file, down to its first declaration.
type head struct {
	imports []string // Whole statements, which may have several lines.
	lines   []string // The first line of each statement and comment.
	start   int      // How many lines lie above its imports.
	end     int      // And how many lie above the place for another.
}

func findHead(lines []string) (h head) {
	paragraph := 0 // Where the comments above the first declaration start.
	for i := 0; i < len(lines); {
		line := strings.TrimSpace(lines[i])
		end := statementEnd(lines, i)
		switch {
		case line == "":
			paragraph = end
		case check.IsImport(line):
			if h.imports == nil {
				h.start = i
			}
			h.imports = append(h.imports, strings.Join(lines[i:end], ""))
			h.end = end
		case preamble().MatchString(line) && h.imports == nil:
			h.end = end
		case !check.IsPreface(line):
			end = len(lines)
		}
		h.lines = append(h.lines, line)
		i = end
	}
	if h.imports == nil {
		h.end = max(h.end, paragraph)
		h.start = h.end
	}
	return h
}

// statementEnd returns the index after the last line of the comment, long string or statement that starts at line i.
func statementEnd(lines []string, i int) int {
	first := strings.TrimLeft(lines[i], " \trRuU")
	for _, pair := range [][2]string{{"/*", "*/"}, {`"""`, `"""`}, {"'''", "'''"}} {
		if rest, opens := strings.CutPrefix(first, pair[0]); opens && !strings.Contains(rest, pair[1]) {
			closes := func(line string) bool { return strings.Contains(line, pair[1]) }
			return i + 2 + slices.IndexFunc(lines[i+1:], closes)
		}
	}
	if !check.IsImport(lines[i]) {
		return i + 1
	}
	depth := 0
	for end := i + 1; end <= len(lines); end++ {
		depth += check.OpenBrackets(lines[end-1])
		goesOn := strings.HasSuffix(strings.TrimSpace(lines[end-1]), `\`) ||
			end < len(lines) && fromClause().MatchString(lines[end])
		if depth <= 0 && !goesOn {
			return end
		}
	}
	return i + 1
}

var (
	fromClause = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*from ['"]`) })
	importWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w./@*\\-]+|::`) })
	// qualified matches a part of a statement that imports something under another name, or only as a type.
	qualified = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)[\w.*]+ as \w+|\btype \w+|(^\t|^import )[\w.]+ "[^"]*"`)
	})
)

// covers reports whether a statement imports all that a line would, as "from a import b, c" does for "from a import c".
func covers(statement, line string) bool {
	if strings.HasPrefix(statement, "import type ") && !strings.HasPrefix(line, "import type ") {
		return false
	}
	for _, part := range qualified().FindAllString(statement, -1) {
		if !strings.Contains(line, strings.TrimSpace(part)) {
			statement = strings.Replace(statement, part, " ", 1)
		}
	}
	has := append(importWord().FindAllString(statement, -1), "")
	wanted := append(importWord().FindAllString(line, -1), "")
	if has[0] != wanted[0] {
		return false
	}
	for i := 0; i+1 < len(has) && len(wanted) > 1; i++ {
		isOnlyPrefix := has[i+1] == "::" && wanted[1] != "::"
		if has[i] == wanted[0] && !isOnlyPrefix {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 1
}

// withImport returns the text of a file with an import, unless it has that already.
func withImport(text, line string) string {
	lines := slices.Collect(strings.Lines(text))
	h := findHead(lines)
	place := h.end
	if strings.HasPrefix(line, "from __future__ ") { // Python takes it only before all others.
		place = h.start
	}
	above := strings.Join(lines[:place], "")
	below := text[len(above):]
	ending := cmp.Or(textfile.LineEnding(text), "\n")
	added := line + ending
	isCovered := slices.ContainsFunc(h.imports, func(statement string) bool { return covers(statement, line) })
	switch {
	case isCovered || slices.Contains(h.lines, line) || strings.Contains(below, "\n"+added):
		return text
	case above != "" && !strings.HasSuffix(above, "\n"):
		added = ending + added
	case h.imports == nil && strings.TrimSpace(csv.FirstLine(below)) != "":
		added += ending
	}
	return above + added + below
}
