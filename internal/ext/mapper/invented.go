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

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// A suspect is a record with values that it does not hold.
type suspect struct {
	verdict *verdict
	fields  []int // Their indexes.
}

// findSuspectValues returns the suspects. Those of the field that has the fewest come first,
// since a field that is mostly copied is the one whose exceptions are likely invented.
func (j *judge) findSuspectValues(r *Result) (suspects []suspect) {
	if j.spec.Fields == nil {
		return nil
	}
	counts := make([]int, len(j.spec.Fields))
	for i, v := range j.verdicts {
		record := j.searchableText(j.set.Records[v.first])
		s := suspect{verdict: &j.verdicts[i]}
		for field, value := range j.values(v) {
			if !holds(record, foldText(value)) {
				s.fields = append(s.fields, field)
				counts[field]++
			}
		}
		if s.fields != nil {
			suspects = append(suspects, s)
		}
	}

	byCount := func(a, b int) int { return cmp.Or(counts[a]-counts[b], a-b) }
	for _, s := range suspects {
		slices.SortFunc(s.fields, byCount)
	}
	slices.SortStableFunc(suspects, func(a, b suspect) int { return byCount(a.fields[0], b.fields[0]) })
	var summary []string
	for field, count := range counts {
		if count > 0 {
			summary = append(summary, fmt.Sprintf("%d of %s", count, j.spec.Fields[field]))
		}
	}
	if summary != nil {
		r.Note("Values that are not in their record, and may be invented: %s.", strings.Join(summary, ", "))
	}
	return suspects
}

func (j *judge) describeSuspect(s suspect) string {
	values := j.values(*s.verdict)
	var named []string
	for _, field := range s.fields {
		named = append(named, fmt.Sprintf("%s “%s”", j.spec.Fields[field], fault.Excerpt(values[field], 60)))
	}
	v := *s.verdict
	return fmt.Sprintf("%s: %s not in: %s", j.stablePlace(v), strings.Join(named, ", "), j.excerpt(v, 160))
}

var (
	jsonEscapes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`) })
	numbers     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-?\d+([.,]\d+)*`) })
)

// searchableText returns what the worker saw of a record, without the quoting of CSV. If it
// has JSON's escapes, it follows once more without them, as they may be no escapes after all.
func (j *judge) searchableText(r records.Record) string {
	text := strings.Join(j.set.ShownCells(r), "\n")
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
	if value == "" {
		return true
	}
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
