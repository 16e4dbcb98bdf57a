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
	return regexp.MustCompile(`^(package |namespace [\w.\\]+;|<\?php|declare ?\(|#!|//!|@file:|["']use \w+["']|` +
		`#pragma once|#ifndef \w+_H\w*\s*$|#define \w+_H\w*\s*$|[rRuU]?("""|'''))`)
})

// A head is the top of a file, down to its first declaration.
type head struct {
	imports []string // Whole statements, which may have several lines.
	end     int      // How many lines lie above the place for another.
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
			h.imports = append(h.imports, strings.Join(lines[i:end], ""))
			h.end = end
		case preamble().MatchString(line) && h.imports == nil:
			h.end = end
		case !check.IsPreface(line):
			end = len(lines)
		}
		i = end
	}
	if h.imports == nil {
		h.end = max(h.end, paragraph)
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
	for n, line := range lines[i:] {
		depth += strings.Count(line, "(") + strings.Count(line, "{") - strings.Count(line, ")") - strings.Count(line, "}")
		if depth <= 0 && !strings.HasSuffix(strings.TrimSpace(line), `\`) {
			return i + n + 1
		}
	}
	return i + 1
}

var importWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w./@*\\-]+|::`) })

// covers reports whether a statement imports all that a line would, as "from a import b, c" does for "from a import c".
func covers(statement, line string) bool {
	has := append(importWord().FindAllString(statement, -1), "")
	wanted := append(importWord().FindAllString(line, -1), "")
	if has[0] != wanted[0] {
		return false
	}
	for i := 0; i+1 < len(has) && len(wanted) > 1; i++ {
		isOther := (has[i+1] == "as" || has[i+1] == "::") && has[i+1] != wanted[1] // It is renamed, or only a prefix.
		if has[i] == wanted[0] && !isOther {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 1
}

// withImports returns the text of a file with those of some imports that it lacks.
func withImports(text string, imports []string) string {
	lines := slices.Collect(strings.Lines(text))
	h := findHead(lines)
	ending := cmp.Or(textfile.LineEnding(text), "\n")
	added := ""
	for _, line := range imports {
		isCovered := slices.ContainsFunc(h.imports, func(statement string) bool { return covers(statement, line) })
		if !isCovered && !strings.Contains("\n"+added+text, "\n"+line+ending) {
			added += line + ending
		}
	}
	above := strings.Join(lines[:h.end], "")
	below := text[len(above):]
	switch {
	case added == "":
	case above != "" && !strings.HasSuffix(above, "\n"):
		added = ending + added
	case h.imports == nil && strings.TrimSpace(csv.FirstLine(below)) != "":
		added += ending
	}
	return above + added + below
}
