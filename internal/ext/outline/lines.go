package outline

// Files of lines: code, settings, JSON and tables.

import (
	"encoding/csv"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
)

func (r *Report) compareLines(oldText, newText string) {
	oldLines, oldComments := countLines(oldText)
	newLines, newComments := countLines(newText)
	r.compareCounts("lines", oldLines, newLines)
	r.compareCounts("comments", oldComments, newComments)
	if after := longestLine(newText); after > 4*longestLine(oldText)+200 { // A loop need not be long beside the whole.
		r.add(lostPart, "a line has grown to %.0f characters", after)
	}
}

func longestLine(text string) (longest float64) {
	for line := range strings.Lines(text) {
		longest = max(longest, width(line))
	}
	return longest
}

// countLines counts comments apart, and each once. They may be wrapped anew,
// and new ones must not make up for lost lines.
func countLines(text string) (lines, comments int) {
	var inDocstring, inBlock, afterComment bool
	for _, line := range filledLines(text) {
		inBlock = inBlock || strings.HasPrefix(line, "/*")
		inComment := inDocstring || inBlock || isComment(line)
		if !inComment {
			lines++
		} else if !afterComment {
			comments++
		}
		afterComment = inComment
		inBlock = inBlock && !strings.Contains(line, "*/")
		inDocstring = inDocstring != (strings.Count(line, `"""`)%2 == 1)
	}
	return lines, comments
}

// isComment reports whether a line starts a comment. The spaces tell one from #include and --flag.
func isComment(line string) bool {
	starts := func(mark string) bool { return strings.HasPrefix(line+" ", mark) }
	return slices.ContainsFunc([]string{"//", "/*", `"""`, "# ", "-- "}, starts)
}

// compareEntries compares gettext's entries, and each translation with the message beside it.
func (r *Report) compareEntries(oldText, newText string) {
	r.compareCounts("entries", strings.Count("\n"+oldText, "\nmsgid "), strings.Count("\n"+newText, "\nmsgid "))
	r.compareCounts("translations", strings.Count(oldText, "\nmsgstr "), strings.Count(newText, "\nmsgstr "))
	for _, entry := range paragraphs(newText) {
		_, entry, _ = strings.Cut("\n"+entry, "\nmsgid ")
		message, translation, _ := strings.Cut(entry, "\nmsgstr")
		if strings.Count(translation, `"`) > 2*strings.Count(translation, `""`) { // It is not empty.
			wanted := findLiterals(message).placeholders
			slices.Sort(wanted)
			r.compareLists("a placeholder", slices.Compact(wanted), findLiterals(translation).placeholders)
		}
	}
}

var settingKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*([a-z_][\w.-]*)[ \t]*[:=]`)
})

// settingKeys returns the keys of some settings, except a locale's first, such as "en:", which names its language.
func settingKeys(text string) (keys []string) {
	for i, match := range settingKey().FindAllStringSubmatch(text, -1) {
		if i > 0 || match[0] != match[1]+":" {
			keys = append(keys, match[1])
		}
	}
	return keys
}

func (r *Report) compareRows(oldText, newText, delimiter string) {
	before := rowWidths(oldText, delimiter)
	after := rowWidths(newText, delimiter)
	if len(before) != len(after) {
		r.add(lostPart, "table rows: %d, where there were %d", len(after), len(before))
		return
	}
	for i := range before {
		if before[i] != after[i] {
			r.add(lostDetail, "its row %d has %d cells, where there were %d", i+1, after[i], before[i])
		}
	}
}

func rowWidths(text, delimiter string) (widths []int) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = rune(delimiter[0])
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	rows, _ := reader.ReadAll() // With those options, nothing is an error.
	for _, row := range rows {
		widths = append(widths, len(row))
	}
	return widths
}

func (r *Report) compareJSON(oldText, newText string) {
	oldKeys, oldPunctuation := outlineJSON(oldText)
	newKeys, newPunctuation := outlineJSON(newText)
	r.compareLists("a key", oldKeys, newKeys)
	if r.Faults == nil && !slices.Equal(oldPunctuation, newPunctuation) {
		r.add(lostPart, "the brackets, commas or quotes of its JSON differ")
	}
}

// outlineJSON returns the keys and the punctuation of some lines of JSON, which need not be a whole value.
func outlineJSON(text string) (keys []string, punctuation []byte) {
	for i := 0; i < len(text); i++ {
		if strings.IndexByte("{}[],:", text[i]) >= 0 {
			punctuation = append(punctuation, text[i])
		}
		if text[i] != '"' {
			continue
		}
		start := i
		for i++; i < len(text)-1 && text[i] != '"'; i++ {
			if text[i] == '\\' && i+2 < len(text) {
				i++
			}
		}
		literal := text[start:min(i+1, len(text))]
		var value string
		if json.Unmarshal([]byte(literal), &value) != nil {
			punctuation = append(punctuation, '?')
		}
		punctuation = append(punctuation, '"')
		if strings.HasPrefix(strings.TrimLeft(text[start+len(literal):], " \t\r\n"), ":") {
			keys = append(keys, value)
		}
	}
	slices.Sort(punctuation) // The order of an object's members is no part of its shape.
	return keys, punctuation
}
