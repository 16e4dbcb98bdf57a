package classify

// Finding the values of fields that their record does not hold. One may be
// fair, as a summary is, or invented. Only the caller can tell.

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// A suspect is a record with values that it does not hold.
type suspect struct {
	id      int32
	verdict *judgement
	fields  []int // Their indexes.
	repeats int32 // How often the first of those values is given without being held.
}

// A tally counts how a field's values compare with their records.
type tally struct {
	filled, notHeld int
	seed            maphash.Seed
	lead            map[uint64]int32 // By a value's hash, how many more of its records lack it than hold it.
}

func (t *tally) add(value string, isHeld bool) {
	t.filled++
	if isHeld {
		t.lead[maphash.String(t.seed, value)]--
	} else {
		t.lead[maphash.String(t.seed, value)]++
		t.notHeld++
	}
}

// isComposed reports whether the caller asked for the field to be worded or formatted anew, so that its values
// are no surprise. Each value counts once, or a worker's "N/A" for nothing would hide the values that it invented.
func (t *tally) isComposed() bool {
	notHeld := 0
	for _, lead := range t.lead {
		if lead > 0 {
			notHeld++
		}
	}
	return 2*notHeld > len(t.lead)
}

// findSuspects returns the suspects. Those of the field that has the fewest come first, since a field that is
// mostly copied is the one whose exceptions are likely invented. Within a field, the rarest values come first.
func findSuspects(q *question, verdicts []judgement, r *work.Outcome) (suspects []suspect) {
	tallies := make([]tally, len(q.fields))
	for field := range tallies {
		tallies[field] = tally{seed: maphash.MakeSeed(), lead: map[uint64]int32{}}
	}
	for i, v := range verdicts {
		if v.fields == "" {
			continue
		}
		record := searchableText(q.set.ShownCells(q.set.Records[i]))
		s := suspect{id: int32(i), verdict: &verdicts[i]}
		for field, value := range q.values(v) {
			if foldText(value) == "" {
				continue
			}
			isHeld := holds(record, foldText(value))
			tallies[field].add(value, isHeld)
			if !isHeld {
				s.fields = append(s.fields, field)
			}
		}
		if s.fields != nil {
			suspects = append(suspects, s)
		}
	}

	isComposed := make([]bool, len(q.fields))
	for field, t := range tallies {
		isComposed[field] = t.isComposed()
		if isComposed[field] {
			const text = "The values of %s could not be checked: %d of %d are not in their record as they stand."
			r.Note(text, q.fields[field], t.notHeld, t.filled)
		}
	}
	byCount := func(a, b int) int { return cmp.Or(tallies[a].notHeld-tallies[b].notHeld, a-b) }
	for i := range suspects {
		s := &suspects[i]
		s.fields = slices.DeleteFunc(s.fields, func(field int) bool { return isComposed[field] })
		slices.SortFunc(s.fields, byCount)
		if len(s.fields) > 0 {
			t := tallies[s.fields[0]]
			s.repeats = t.lead[maphash.String(t.seed, q.values(*s.verdict)[s.fields[0]])]
		}
	}
	suspects = slices.DeleteFunc(suspects, func(s suspect) bool { return len(s.fields) == 0 })
	slices.SortStableFunc(suspects, func(a, b suspect) int {
		return cmp.Or(byCount(a.fields[0], b.fields[0]), cmp.Compare(max(a.repeats, 1), max(b.repeats, 1)))
	})
	return suspects
}

func (s suspect) describe(q *question) string {
	values := q.values(*s.verdict)
	var named []string
	for _, field := range s.fields {
		named = append(named, fmt.Sprintf("%s “%s”", q.fields[field], fault.Excerpt(values[field], 60)))
	}
	record := q.set.Shown(q.set.Records[s.id])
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
		if hasLeadingZero(number) { // It is a code, such as 02138, and 2138 is not the same.
			continue
		}
		for _, n := range append(numberValues(number), numberValues(strings.TrimPrefix(number, "-"))...) {
			if slices.Contains(wanted, n) {
				return true
			}
		}
	}
	return false
}

func hasLeadingZero(number string) bool {
	number = strings.TrimPrefix(number, "-")
	return len(number) > 1 && number[0] == '0' && unicode.IsDigit(rune(number[1]))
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
