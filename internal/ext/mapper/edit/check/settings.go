package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/fault"
)

// Files of keys and values: YAML, TOML, INI and .properties.

// A setting is a key with its value, which may run over several lines. A line that has no key is one too.
type setting struct {
	lead  string // Its indentation, and in YAML its dashes.
	key   string // Or a [section], or "".
	value string
}

// keyPatterns split a line into its lead, its key if it has one, and the rest.
var keyPatterns = sync.OnceValue(func() map[Syntax]*regexp.Regexp {
	const quoted = `"(?:[^"\\]|\\.)*"|'[^']*'`
	return map[Syntax]*regexp.Regexp{
		YAML:       regexp.MustCompile(`^(\s*(?:-(?: +|$))*)(?:(` + quoted + `|[^\s"'\[{#].*?)\s*:(?:\s|$))?(.*)`),
		TOML:       regexp.MustCompile(`^(\s*)(?:(\[.*\]|(?:` + quoted + `|[\w.-]| )+?)\s*(?:=|$|#))?(.*)`),
		INI:        regexp.MustCompile(`^(\s*)(?:(\[.*\]\s*$|[^=:]+?\s*[=:]))?(.*)`),
		Properties: regexp.MustCompile(`^(\s*)((?:\\.|[^\s=:\\])*)\s*[=:]?(.*)`),
	}
})

// parseSettings returns the settings in text, and how many comments it has.
func parseSettings(text string, syntax Syntax) (all []setting, comments int) {
	afterComment := false
	for text != "" {
		line := strings.TrimRight(csv.FirstLine(text), " \t\r")
		words := strings.TrimSpace(line)
		isComment := words != "" && strings.Contains(commentStarts[syntax], words[:1])
		end := len(line)
		if isComment && !afterComment {
			comments++
		} else if !isComment && words != "" {
			parts := keyPatterns()[syntax].FindStringSubmatch(line)
			s := setting{parts[1], strings.TrimRight(parts[2], " \t=:"), strings.TrimSpace(parts[3])}
			start := len(line) - len(parts[3])
			end = start + s.length(text[start:], syntax)
			s.value = strings.Join(filledLines(text[start:end]), "\n")
			all = append(all, s)
		}
		afterComment = isComment || afterComment && words == ""
		_, text, _ = strings.Cut(text[end:], "\n")
	}
	return all, comments
}

var commentStarts = map[Syntax]string{YAML: "#", TOML: "#", INI: "#;", Properties: "#!"}

// length returns the length of the setting's value, with which text starts. So far, s has only its first line.
func (s setting) length(text string, syntax Syntax) int {
	if syntax == TOML {
		return tomlLength(text)
	}
	length := len(csv.FirstLine(text))
	offset := length
	for line := range strings.Lines(text[length:]) {
		offset += len(line)
		bare := strings.TrimRight(line, " \t\r\n")
		if bare == "" {
			continue
		}
		if !s.goesOn(bare, syntax) {
			break
		}
		length = offset - len(line) + len(bare)
		// Whether a value goes on depends on its last line in .properties, and otherwise on how it starts.
		if syntax == Properties || withoutAnchor(s.value) == "" {
			s.value = strings.TrimSpace(bare)
		}
	}
	return length
}

// goesOn reports whether a line is a further one of the setting's value.
func (s setting) goesOn(line string, syntax Syntax) bool {
	words := strings.TrimSpace(line)
	isDeeper := len(line)-len(words) > len(s.lead)
	switch syntax {
	case Properties:
		return (len(s.value)-len(strings.TrimRight(s.value, `\`)))%2 == 1
	case INI:
		return isDeeper && s.key != "" && s.key[0] != '[' && !strings.Contains(words, "=")
	}
	value := withoutAnchor(s.value)
	if value == "" || value[0] == '#' { // Keys or items may follow, or else a value that starts on the next line.
		parts := keyPatterns()[YAML].FindStringSubmatch(line)
		return isDeeper && parts[2] == "" && strings.TrimSpace(parts[1]) == "" && words[0] != '#'
	}
	if s.key == "" { // The value of an item may go on just below its start.
		isDeeper = len(line)-len(words) > strings.LastIndexByte(s.lead, '-') && strings.Contains(s.lead, "-")
	}
	return isDeeper && (words[0] != '#' || strings.Contains(`|>"'`, value[:1]))
}

// pluralForms are the keys that a language may need or not, beside "other".
var pluralForms = []string{"zero", "one", "two", "few", "many"}

var localeName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^["']?[a-z]{2,3}([-_]\w+)*["']?$`) })

// frameOf returns the settings that a rewrite must keep, and the lead and key of each.
func frameOf(all []setting) (kept []setting, keys []string) {
	leadsOfOther := map[string]bool{}
	for _, s := range all {
		if stem, isOther := strings.CutSuffix(s.key, "other"); isOther {
			leadsOfOther[s.lead+stem] = true
		}
	}
	isFirst := true
	for _, s := range all {
		isPlural := slices.ContainsFunc(pluralForms, func(form string) bool {
			stem, hasForm := strings.CutSuffix(s.key, form)
			return hasForm && leadsOfOther[s.lead+stem]
		})
		key := cmp.Or(s.lead+s.key, "text without a key")
		if isFirst && s.lead == "" && s.value == "" && localeName().MatchString(s.key) {
			key = "the name of the locale"
		}
		isFirst = isFirst && s.value == "---"
		if !isPlural {
			kept = append(kept, s)
			keys = append(keys, key)
		}
	}
	return kept, keys
}

// compareSettings compares the keys of two texts and how their values are written, and returns those values.
func (r *Report) compareSettings(oldText, newText string, syntax Syntax) (pairs []pair) {
	oldAll, oldComments := parseSettings(oldText, syntax)
	newAll, newComments := parseSettings(newText, syntax)
	before, oldKeys := frameOf(oldAll)
	after, newKeys := frameOf(newAll)
	r.compareComments(oldComments, newComments)
	r.compareFrames("a key", oldKeys, newKeys)
	if !slices.Equal(oldKeys, newKeys) {
		return nil
	}
	isBroken := func(s setting) bool { return kindOf(s.value, syntax) == broken }
	if i := slices.IndexFunc(newAll, isBroken); i >= 0 && !slices.ContainsFunc(oldAll, isBroken) {
		r.add(lostPart, "the value of %s is not quoted as its format demands", fault.Quote(newAll[i].key))
		return nil
	}
	for i, old := range before {
		was := kindOf(old.value, syntax)
		if now := kindOf(after[i].value, syntax); now != was && was != broken {
			r.add(lostPart, "the value of %s is %s, where it was %s", fault.Quote(old.key), now, was)
		}
		if syntax == YAML && isYesOrNo(after[i].value) && !isYesOrNo(old.value) {
			r.add(lostDetail, "the value of %s needs quotes, or it is read as true or false", fault.Quote(old.key))
		}
		pairs = append(pairs, pair{strings.Trim(old.value, `"'`), strings.Trim(after[i].value, `"'`)})
	}
	return pairs
}
