package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/fault"
)

// The check of a patch, whose worker copies some code with a change made.
// Any change may be wanted where the caller's pattern matches, and elsewhere it is suspect.

const (
	maxLost        = 2  // How many lines shorter a place may become, unless it has a match.
	maxLostAtMatch = 20 // And if it has.
)

// A Grade says what should become of a copy.
type Grade int

// The grades, from the best to the worst.
const (
	Sound        Grade = iota
	Doubtful           // It is taken, and the caller should look at it.
	Damaged            // It is taken only if the caller accepts a new shape.
	GainedImport       // The same, but the caller has a better way to get what the worker meant.
	NotCode            // It is never taken.
)

// A Code is a part of a file, of which the worker is to make a copy.
type Code struct {
	Text  string
	Line  int            // The first, in its file.
	Match *regexp.Regexp // Where a change is expected, or nil for anywhere.
}

// A comparison is some code beside its copy. Its edits are by the lines that are not blank.
type comparison struct {
	Code
	copy             string
	before, after    []codeLine
	oldKeys, newKeys []string
	edits            []diff.Edit
	matched          []bool // By the old line's number.
}

// Judge grades a copy of the code, and says why unless it is sound.
func (code Code) Judge(copy string) (grade Grade, why string) {
	c := comparison{Code: code, copy: copy, matched: code.matchedLines()}
	c.before, c.oldKeys = codeLines(code.Text)
	c.after, c.newKeys = codeLines(copy)
	if len(c.after) == 0 {
		return Damaged, "all of it is deleted"
	}
	c.edits = diff.Lines(c.oldKeys, c.newKeys)
	for _, step := range []struct {
		grade Grade
		find  func() string
	}{{NotCode, c.findNotCode}, {GainedImport, c.findImport}, {Damaged, c.findDamage}, {Doubtful, c.findDoubt}} {
		if why := step.find(); why != "" {
			return step.grade, why
		}
	}
	return Sound, ""
}

// Matches yields the first line of each match, counted from 0, and the line after its last.
func (code Code) Matches(yield func(start, end int) bool) {
	if code.Match == nil {
		return
	}
	text := strings.ReplaceAll(code.Text, "\r\n", "\n")
	var line, counted int
	for _, at := range code.Match.FindAllStringIndex(text, -1) {
		line += strings.Count(text[counted:at[0]], "\n")
		counted = at[0]
		if !yield(line, line+1+strings.Count(strings.TrimSuffix(text[at[0]:at[1]], "\n"), "\n")) {
			return
		}
	}
}

// matchedLines marks each line of which a match has a part.
func (code Code) matchedLines() []bool {
	matched := make([]bool, strings.Count(code.Text, "\n")+1)
	for start, end := range code.Matches {
		for line := start; line < end; line++ {
			matched[line] = true
		}
	}
	return matched
}

func (c comparison) hasMatch(l codeLine) bool { return c.matched[l.number] }

// isAtMatch reports whether an edit changes a line that has a match, or only adds lines beside one.
func (c comparison) isAtMatch(e diff.Edit) bool {
	if e.Start == e.End {
		return slices.ContainsFunc(c.before[max(e.Start-1, 0):min(e.End+1, len(c.before))], c.hasMatch)
	}
	return slices.ContainsFunc(c.before[e.Start:e.End], c.hasMatch)
}

// gains reports whether the copy has more lines that start with a prefix than the code had.
func (c comparison) gains(prefix string) bool {
	return strings.Count("\n"+c.copy, "\n"+prefix) > strings.Count("\n"+c.Text, "\n"+prefix)
}

func (c comparison) findNotCode() string {
	switch {
	case c.gains("@@ -") || c.gains("-") && (c.gains("+") || c.after[0].text == " "+c.before[0].text):
		return "it is a diff, and not the new code"
	case c.gains("<<<<<<<") || c.gains(">>>>>>>"):
		return "it has the markers of a conflict"
	case strings.Count(c.copy, "\ufffd") > strings.Count(c.Text, "\ufffd"):
		return "it has a broken character"
	case secret.GainsMark(c.copy, c.Text):
		return "it has the mark of a credential from elsewhere"
	}
	for _, e := range c.edits {
		if c.hasStandIn(e) {
			return "a comment stands for some of its lines: " + fault.Quote(fault.Excerpt(strings.Join(e.New, " "), 80))
		}
	}
	return ""
}

// hasStandIn reports whether an edit puts a comment in place of code that has no match.
// A real comment comes before its code, and one that keeps the code's text only turns that off.
func (c comparison) hasStandIn(e diff.Edit) bool {
	if len(e.New) == 0 || e.Start == e.End {
		return false
	}
	removed := c.oldKeys[e.Start:e.End]
	last := e.New[len(e.New)-1]
	isUnmatchedCode := func(l codeLine) bool { return !c.hasMatch(l) && !IsPreface(l.text) }
	if gainsElision(strings.Join(removed, "\n"), strings.Join(e.New, "\n")) {
		return slices.ContainsFunc(c.before[e.Start:e.End], isUnmatchedCode)
	}
	isNewComment := isComment(last) && !strings.HasPrefix(last, `"""`) && !slices.Contains(removed, last)
	turnsOff := strings.Contains(last, removed[len(removed)-1])
	return isNewComment && !turnsOff && e.Lost() >= 0 && isUnmatchedCode(c.before[e.End-1])
}

func (c comparison) findImport() string {
	isHead := func(line string) bool { return IsImport(line) || strings.HasPrefix(line, "package ") }
	isInItsPlace := c.Line == 1 && IsImport(c.newKeys[0]) && !startsWithAny(c.oldKeys[0], "#!", "<?", `"""`, "/*", "//")
	if isHead(c.newKeys[0]) && !isInItsPlace && !slices.ContainsFunc(c.oldKeys, isHead) && c.edits[0].Lost() < 0 {
		return "it has gained the head of a file, such as an import"
	}
	return ""
}

func (c comparison) findDamage() string {
	var marks Report
	each := slices.Compact(slices.Sorted(slices.Values(secret.Marks(c.Text))))
	marks.compareLists("a credential", each, secret.Marks(c.copy))
	isFlush := func(l codeLine) bool { return l.depth() == 0 }
	switch {
	case marks.Faults != nil:
		return marks.Faults[0]
	case c.hasLostFirstLine():
		return "its first line is lost"
	case countDeclarations(c.after, c.before[0].depth()) < countDeclarations(c.before, c.before[0].depth()):
		return "a declaration is lost, or has become part of another"
	case c.keepsNothing():
		return "it is shorter, and keeps none of its lines"
	case c.isDoubled():
		return "it has the old version beside the new"
	case !keepsBrackets(c.Text, c.copy):
		return "its brackets no longer pair"
	case len(c.after) >= len(c.before) && all(c.after, isFlush) && !all(c.before, isFlush):
		return "its indentation is lost"
	}
	for _, e := range c.edits {
		if e.Lost() > maxLostAtMatch || e.Lost() > maxLost && !c.isAtMatch(e) {
			return c.describe(e)
		}
	}
	return ""
}

func all(lines []codeLine, test func(codeLine) bool) bool {
	return !slices.ContainsFunc(lines, func(l codeLine) bool { return !test(l) })
}

// hasLostFirstLine reports whether the copy starts inside the code's first block, or lacks a start that has no match.
func (c comparison) hasLostFirstLine() bool {
	if c.edits == nil || c.edits[0].Start > 0 || c.edits[0].Lost() <= 0 {
		return false
	}
	isDropped := len(c.edits[0].New) == 0 && c.Match != nil && !c.isAtMatch(c.edits[0])
	return isDropped || c.after[0].depth() > c.before[0].depth()
}

// keepsNothing reports whether the copy has none of three or more lines, and under half of their length.
// Lines that are only wrapped anew keep their length, and imports may well become one.
func (c comparison) keepsNothing() bool {
	isShorter := len(c.after) < len(c.before) && 2*len(c.copy) < len(c.Text)
	return isShorter && len(c.before) > maxLost &&
		c.edits[0].End-c.edits[0].Start == len(c.before) && !IsImport(c.newKeys[0])
}

// countDeclarations counts the declarations after the first, among lines that start at a level.
func countDeclarations(lines []codeLine, level int) (count int) {
	for _, l := range lines {
		if l.afterBlank && StartsDeclaration(l.text, level) {
			count++
		}
	}
	return count
}

// isDoubled reports whether the copy has all of the code, and its first line or half of its lines once more.
// A sibling that is added beside a match shares many lines too, but its first line is its own.
func (c comparison) isDoubled() bool {
	if len(c.after) < 2*len(c.before)-maxLost || !strings.Contains(c.copy, c.Text) {
		return false
	}
	added := map[string]bool{}
	for _, e := range c.edits {
		for _, key := range e.New {
			added[key] = true
		}
	}
	var telling, doubled int
	for i, key := range c.oldKeys {
		if Closes(key) || key == "{" || IsPreface(key) {
			continue
		}
		if telling == 0 && (added[key] || c.Match != nil && !c.hasMatch(c.before[i])) {
			return added[key]
		}
		telling++
		if added[key] {
			doubled++
		}
	}
	return doubled > 0 && 2*doubled >= telling
}

// findDoubt names the first change that the caller's pattern does not explain, or that makes the code much shorter.
func (c comparison) findDoubt() string {
	var doubts []string
	for _, e := range c.edits {
		isExpected := c.isAtMatch(e) && all(c.before[e.Start:e.End], c.hasMatch) && e.Lost() <= maxLost
		onlyCloses := e.Start == e.End && len(e.New) == 1 && Closes(e.New[0]) // What it closes is judged on its own.
		if c.Match != nil && !isExpected && !onlyCloses {
			doubts = append(doubts, c.describe(e))
		}
	}
	if shifted, found := findShifted(c.before, c.after, c.edits); found {
		doubts = append(doubts, "the indentation has changed at "+excerpt(shifted.text))
	}
	return strings.Join(fault.FirstN(doubts, 2), "; ")
}

// describe says what an edit has made of its first line that has no match, or else of its first line.
func (c comparison) describe(e diff.Edit) string {
	if e.Start == e.End {
		return "it has gained " + excerpt(e.New[0])
	}
	i := max(slices.IndexFunc(c.before[e.Start:e.End], func(l codeLine) bool { return !c.hasMatch(l) }), 0)
	line := c.Line + c.before[e.Start+i].number
	switch {
	case e.Lost() > maxLost:
		now := strings.Join(e.New, " ")
		return fmt.Sprintf("%d lines fewer from line %d, now %s", e.Lost(), c.Line+c.before[e.Start].number, excerpt(now))
	case i >= len(e.New):
		return fmt.Sprintf("line %d has no match, and is gone: %s", line, excerpt(c.oldKeys[e.Start+i]))
	}
	return fmt.Sprintf("line %d has no match, and is now %s", line, excerpt(e.New[i]))
}

func excerpt(line string) string { return "“" + fault.Excerpt(line, 100) + "”" }
