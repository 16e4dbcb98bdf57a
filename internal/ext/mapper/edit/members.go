package edit

import (
	"iter"
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/ext/mapper/edit/check"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
)

// The records of code: its declarations, and the members of its classes. Both are found by indentation
// and a few words, in any language. A wrong guess costs little, since a record may be any run of lines.

// classHead matches the line that opens a class, or anything else whose members can be changed one by one.
var classHead = sync.OnceValue(func() *regexp.Regexp {
	const (
		modifiers = `(?:(?:[a-z]+|pub\(\w+\)) +){0,5}`
		class     = `(?:class|interface|enum|record|object|trait|extension|protocol|module|mod|namespace) +[\w<'"]`
		others    = `impl[ <]|companion object|(?:public|protected|private):`
		tests     = `(?:\w+\.)?(?:describe|context|suite)(?:\.\w+)?[ (]['"\x60A-Z]`
	)
	return regexp.MustCompile(`^\s*(?:` + modifiers + `(?:` + class + `|` + others + `)|` + tests + `)`)
})

// maxNesting bounds how deep classes are divided, so that the work stays linear.
const maxNesting = 12

// A splitter finds the records of code, and remembers which class each is in.
type splitter struct {
	files  *records.Files
	owners []owner // In order. There is one wherever the class changes.
}

// An owner is the class that the records are in, from one of them on.
type owner struct {
	from records.Record
	head string // Its first line, or "" for none.
}

// ownerOf returns the first line of the class that a record is in, or "".
func (s *splitter) ownerOf(r records.Record) string {
	after := sort.Search(len(s.owners), func(i int) bool { return records.Compare(s.owners[i].from, r) > 0 })
	if after == 0 {
		return ""
	}
	return s.owners[after-1].head
}

// split groups the lines of one source into declarations, and divides those that are classes.
func (s *splitter) split(files *records.Files, lines iter.Seq[records.Record]) iter.Seq[records.Record] {
	s.files = files
	level := math.MaxInt // A range may start at any depth.
	declarations := records.Group(lines, func(line records.Record, afterBlank bool) bool {
		starts := (afterBlank || level == math.MaxInt) && check.StartsDeclaration(files.Text(line), level)
		if starts {
			level = s.depthOf(line)
		}
		return starts
	})
	return func(yield func(records.Record) bool) {
		for r := range declarations {
			if !s.divide(r, "", 0, yield) {
				return
			}
		}
	}
}

func (s *splitter) depthOf(line records.Record) int {
	return len(textfile.Indentation(s.files.Text(line)))
}

// divide yields a record that is in a class or, if it is a class itself, its head, its members and its end.
func (s *splitter) divide(r records.Record, class string, nesting int, yield func(records.Record) bool) bool {
	head, isClass := s.findClassLine(r)
	if !isClass || nesting == maxNesting || s.files.Match() != nil && s.files.Match().MatchString(s.files.Text(head)) {
		if s.ownerOf(r) != class {
			s.owners = append(s.owners, owner{r, class})
		}
		return yield(r)
	}
	level := s.files.MemberIndentation(r)
	inBody := false
	parts := records.Group(s.files.Lines(r), func(line records.Record, afterBlank bool) bool {
		depth := s.depthOf(line)
		text := s.files.Text(line)
		if !inBody {
			inBody = line.Line > head.Line && depth == level
			return inBody
		}
		isEnd := depth == s.depthOf(head) && check.Closes(text)
		return isEnd || afterBlank && check.StartsDeclaration(text, level)
	})
	for part := range parts {
		owner := strings.TrimSpace(s.files.Text(head))
		next := nesting + 1
		if part.Start == r.Start { // The head is in the class around this one, and has no members left.
			owner = class
			next = maxNesting
		}
		if !s.divide(part, owner, next, yield) {
			return false
		}
	}
	return true
}

// findClassLine returns the line with which a record opens a class, and whether it has one.
func (s *splitter) findClassLine(r records.Record) (head records.Record, found bool) {
	for line := range s.files.Lines(r) {
		text := s.files.Text(line)
		if s.depthOf(line) == s.depthOf(r) && !check.IsPreface(text) && classHead().MatchString(text) {
			return line, true
		}
	}
	return head, false
}

// splitAtPattern starts a record at each line that the argument record matches,
// or at the comments and decorators right above that line, which belong to it.
func splitAtPattern(files *records.Files, lines iter.Seq[records.Record]) iter.Seq[records.Record] {
	afterPreface := false
	withPrefaces := records.Group(lines, func(line records.Record, afterBlank bool) bool {
		starts := afterBlank || !afterPreface
		afterPreface = check.IsPreface(files.Text(line))
		return starts
	})
	return records.Group(withPrefaces, func(r records.Record, _ bool) bool {
		return slices.ContainsFunc(bareLines(files.Text(r)), files.Pattern().MatchString)
	})
}
