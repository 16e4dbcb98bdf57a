package work

// Reading line numbers and labels from a reply: the JSON that was asked for or,
// since providers ignore or refuse response_format, plain lines.

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"thinking-agent-mcp/internal/files"
	"thinking-agent-mcp/internal/schema"
	"thinking-agent-mcp/internal/wire"
)

const decoration = " \t\r\n*_`\"'“”.,。"

// labelKey is equal for labels that differ only in letter case and the marks round them.
func labelKey(label string) string { return strings.ToLower(strings.Trim(label, decoration)) }

// lineLabels returns the key of the label that reply gives each line.
// A line that is given two has none.
func lineLabels(reply string) map[int]string {
	given := map[int]string{}
	give := func(line int, label string) {
		key := labelKey(label)
		if earlier, twice := given[line]; twice && earlier != key {
			key = ""
		}
		given[line] = key
	}
	for _, at := range schema.Values(reply) {
		object, _ := wire.Decode[wire.Object]([]byte(reply[at[0]:at[1]]))
		for name, value := range object {
			if line, rest, ok := cutNumber(withoutLead(name)); ok && (rest == "" || rest[0] == '|') {
				give(line, jsonText(value))
			}
		}
	}
	if len(given) > 0 {
		return given
	}
	for text := range strings.Lines(reply) {
		if line, rest, ok := cutNumber(withoutLead(text)); ok {
			if label := strings.TrimLeft(strings.TrimLeft(rest, decoration), ":：|)=>→-–"); label != rest {
				give(line, label)
			}
		}
	}
	return given
}

// lineNumbers returns the lines that reply names, and whether it is an answer at all.
// Only a list counts that starts a line or follows the word "line", so that a
// number inside a quoted line is not taken for one.
func lineNumbers(reply string, rows []files.Row) (named []files.Range, readable bool) {
	lineOf := map[string]int{}
	for _, row := range rows {
		lineOf[strings.TrimSpace(row.Text)] = row.Lines.First
	}
	for _, at := range slices.Backward(schema.Values(reply)) {
		value := []byte(reply[at[0]:at[1]])
		if object, _ := wire.Decode[wire.Object](value); object["lines"] != nil {
			value = object["lines"]
		} else if string(value) != strings.TrimSpace(Unfence(reply)) {
			continue
		}
		if items, ok := wire.Decode[[]json.RawMessage](value); ok {
			for _, item := range items {
				list, _ := cutList(withoutLead(jsonText(item)))
				if named = append(named, list...); list == nil {
					return nil, false
				}
			}
			return named, true
		}
	}

	for text := range strings.Lines(reply) {
		list, rest := cutList(withoutLead(text))
		if after, _ := cutList(withoutLead(strings.TrimLeft(rest, ".)"))); len(list) == 1 && after != nil && strings.IndexAny(rest, ".)") == 0 {
			list, rest = after, "" // The first number only counted the items: "1. Line 12".
		}
		verdict := labelKey(strings.TrimLeft(rest, ":|*"))
		quoted := lineOf[strings.TrimSpace(text)]
		switch {
		case quoted > 0 && (list == nil || verdict != ""): // A whole line, without its number.
			list = []files.Range{{First: quoted, Last: quoted}}
		case list != nil && (verdict == "no" || verdict == "false"):
			list, readable = nil, true
		case list == nil || startsWithWord(rest): // As in "3 lines match".
			list = listAfterTheWordLine(text)
		}
		named = append(named, list...)
	}
	firstWord, _, _ := strings.Cut(strings.Join(strings.Fields(Unfence(reply)), " "), " ")
	return named, readable || named != nil || labelKey(firstWord) == "none" || labelKey(withoutLead(reply)) == "none"
}

// listAfterTheWordLine finds the list in "The matching lines are 3 and 7."
func listAfterTheWordLine(text string) []files.Range {
	text, _, _ = strings.Cut(strings.ToLower(text), `"`)
	i := strings.Index(text, "line")
	if i < 0 || i > 0 && unicode.IsLetter(rune(text[i-1])) || strings.Contains(" "+text, " no ") || strings.Contains(text, "not ") || strings.Contains(text, "none") {
		return nil
	}
	list, _ := cutList(withoutLead(text[i:]))
	if _, afterColon, found := strings.Cut(text[i:], ":"); list == nil && found {
		list, _ = cutList(withoutLead(afterColon))
	}
	return list
}

// withoutLead removes a bullet, and words such as "Lines:", from before a number.
func withoutLead(text string) string {
	const marks = decoration + "-•#>[{:"
	text = strings.TrimLeft(text, marks)
	for _, word := range []string{"lines", "line", "numbers", "number", "are", "is"} {
		if len(text) > len(word) && strings.EqualFold(text[:len(word)], word) {
			text = strings.TrimLeft(text[len(word):], marks)
		}
	}
	return text
}

// cutList splits "3, 5-7 and 9" off the start of text.
func cutList(text string) (list []files.Range, rest string) {
	for rest = text; ; {
		first, after, ok := cutNumber(text)
		if !ok {
			return list, rest
		}
		last := first
		for _, dash := range []string{"-", "–", " to "} {
			if to, isRange := strings.CutPrefix(after, dash); isRange {
				if n, afterRange, ok := cutNumber(to); ok && n >= first {
					last, after = n, afterRange
				}
			}
		}
		list, rest = append(list, files.Range{First: first, Last: last}), after
		text = strings.TrimPrefix(strings.TrimLeft(after, ",;，、 "), "and ")
	}
}

func cutNumber(text string) (n int, rest string, ok bool) {
	rest = strings.TrimLeft(text, "0123456789")
	n, err := strconv.Atoi(text[:len(text)-len(rest)])
	return n, rest, err == nil
}

func startsWithWord(text string) bool {
	text = strings.TrimLeft(text, " ")
	return text != "" && strings.IndexFunc(text, unicode.IsLetter) == 0
}

// jsonText returns the text of a JSON string, or the source of any other value.
func jsonText(value json.RawMessage) string {
	if text, ok := wire.String(value); ok {
		return text
	}
	return string(value)
}
