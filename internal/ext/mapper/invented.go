package mapper

// Finding the values of fields that their record does not hold. One may be
// fair, as a summary is, or invented. Only the caller can tell.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// A suspect is a record with values that it does not hold.
type suspect struct {
	verdict *verdict
	fields  []int // Their indexes.
}

// findSuspects returns the suspects. Those of the field that has the fewest come first,
// since a field that is mostly copied is the one whose exceptions are likely invented.
func findSuspects(q *question, verdicts []verdict, r *Result) (suspects []suspect) {
	filled := make([]int, len(q.fields))
	notHeld := make([]int, len(q.fields))
	for i, v := range verdicts {
		if v.text == "" {
			continue
		}
		record := searchableText(q.set.ShownCells(q.set.Records[v.first]))
		s := suspect{verdict: &verdicts[i]}
		for field, value := range q.values(v) {
			if foldText(value) == "" {
				continue
			}
			filled[field]++
			if !holds(record, foldText(value)) {
				s.fields = append(s.fields, field)
				notHeld[field]++
			}
		}
		if s.fields != nil {
			suspects = append(suspects, s)
		}
	}

	// The caller asked for such a field to be worded or formatted anew, so its values are no surprise.
	isComposed := func(field int) bool { return 2*notHeld[field] > filled[field] }
	for field, name := range q.fields {
		if isComposed(field) {
			const text = "The values of %s could not be checked: %d of %d are not in their record as they stand."
			r.Note(text, name, notHeld[field], filled[field])
		}
	}
	byCount := func(a, b int) int { return cmp.Or(notHeld[a]-notHeld[b], a-b) }
	for i := range suspects {
		suspects[i].fields = slices.DeleteFunc(suspects[i].fields, isComposed)
		slices.SortFunc(suspects[i].fields, byCount)
	}
	suspects = slices.DeleteFunc(suspects, func(s suspect) bool { return len(s.fields) == 0 })
	slices.SortStableFunc(suspects, func(a, b suspect) int { return byCount(a.fields[0], b.fields[0]) })
	return suspects
}

func (s suspect) describe(q *question) string {
	values := q.values(*s.verdict)
	var named []string
	for _, field := range s.fields {
		named = append(named, fmt.Sprintf("%s “%s”", q.fields[field], fault.Excerpt(values[field], 60)))
	}
	record := q.set.Shown(q.set.Records[s.verdict.first])
	return strings.Join(named, ", ") + " not in: " + fault.Excerpt(record, 160)
}

var (
	jsonEscapes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`) })
	numbers     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-?\d+([.,]\d+)*`) })
)

// searchableText returns the cells that the worker saw of a record, as one text. If it
// has JSON's escapes, it follows once more without them, as they may be no escapes after all.
func searchableText(cells []string) string {
	text := strings.Join(cells, "\n")
	if strings.Contains(text, `\`) {
		unescape := func(escapes string) string { return wire.Text([]byte(`"` + escapes + `"`)) }
		text += "\n" + jsonEscapes().ReplaceAllStringFunc(text, unescape)
	}
	return foldText(text)
}

// foldText removes differences of letter case and white space.
func foldText(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// holds reports whether record has value as whole words, or has a number that is equal to it.
func holds(record, value string) bool {
	for at := 0; ; at++ {
		i := strings.Index(record[at:], value)
		if i < 0 {
			break
		}
		at += i
		if isWordBoundary(record, at) && isWordBoundary(record, at+len(value)) {
			return true
		}
	}

	isUnit := func(r rune) bool { return r == ' ' || r == '%' || unicode.Is(unicode.Sc, r) }
	wanted := numberValues(strings.TrimFunc(value, isUnit))
	if wanted == nil {
		return false
	}
	for _, number := range numbers().FindAllString(record, -1) {
		for _, n := range append(numberValues(number), numberValues(strings.TrimPrefix(number, "-"))...) {
			if slices.Contains(wanted, n) {
				return true
			}
		}
	}
	return false
}

// isWordBoundary reports whether text can be split at i without splitting a word or a number such as 1,234.50.
func isWordBoundary(text string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	after, _ := utf8.DecodeRuneInString(text[i:])
	isDigitAt := func(i int) bool { return 0 <= i && i < len(text) && '0' <= text[i] && text[i] <= '9' }
	isSeparator := func(r rune) bool { return r == '.' || r == ',' }
	inNumber := isSeparator(before) && isDigitAt(i-2) && isDigitAt(i) ||
		isSeparator(after) && isDigitAt(i-1) && isDigitAt(i+1)
	return !inNumber && !(isInSpacedWord(before) && isInSpacedWord(after))
}

// isInSpacedWord reports whether r is a digit, or a letter of a script that puts spaces around its words.
func isInSpacedWord(r rune) bool {
	unspaced := unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !unspaced
}

// numberValues returns what text is worth as a number, with a decimal point and with a decimal comma.
func numberValues(text string) (values []float64) {
	if numbers().FindString(text) != text {
		return nil
	}
	for _, separators := range [][2]string{{",", "."}, {".", ","}} {
		whole, fraction, _ := strings.Cut(text, separators[1])
		groups := strings.Split(whole, separators[0])
		if slices.ContainsFunc(groups[1:], func(group string) bool { return len(group) != 3 }) {
			continue
		}
		const maxExactDigits = 15 // Longer ones are ids, which a float would blur.
		digits := strings.Join(groups, "")
		if n, err := strconv.ParseFloat(digits+"."+fraction, 64); err == nil && len(digits) <= maxExactDigits {
			values = append(values, n)
		}
	}
	return values
}
