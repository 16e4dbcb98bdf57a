package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// How the values of YAML and TOML are written. A translation may need quotes where its source did not.

// A valueKind is what a parser would make of a value. It completes the words "the value is".
type valueKind string

const (
	empty     valueKind = "empty"
	plainText valueKind = "text"
	commented valueKind = "text with a comment after #"
	bare      valueKind = "true, false, null, an alias or the like"
	broken    valueKind = "wrongly quoted"
)

// Strings in double quotes, and in single ones.
const (
	yamlQuoted = `"(?:[^"\\]|\\[0abtnvfre "/\\N_LPxuU\t\n])*"|'(?:[^']|'')*'`
	tomlQuoted = `"""(?s:.*?)"{3,5}|'''(?s:.*?)'{3,5}|"(?:[^"\\\n]|\\[btnfre"\\xuU])*"|'[^'\n]*'`
)

var values = sync.OnceValue(func() (p struct{ yaml, toml, tomlToken, anchor, blockHeader *regexp.Regexp }) {
	p.yaml = regexp.MustCompile(`(^|[\[{,:]\s*)(?:` + yamlQuoted + `)`) // Elsewhere, a quote is an apostrophe.
	p.toml = regexp.MustCompile(tomlQuoted + `|#.*`)
	p.tomlToken = regexp.MustCompile(tomlQuoted + `|#.*|[][\n]`)
	p.anchor = regexp.MustCompile(`^([&!]\S*(\s+|$))*`)
	p.blockHeader = regexp.MustCompile(`^[|>][-+\d]*\s*(#.*)?(\n|$)`)
	return p
})

// quotedMark stands for a string, once that has been found to be well quoted.
const quotedMark = "\x00"

// withoutAnchor returns a value of YAML without any &anchor or !tag before it.
func withoutAnchor(value string) string {
	if strings.IndexAny(value, "&!") != 0 {
		return strings.TrimSpace(value)
	}
	return values().anchor.ReplaceAllString(value, "")
}

func kindOf(value string, syntax Syntax) valueKind {
	switch {
	case syntax == YAML:
		return kindOfYAML(withoutAnchor(value))
	case value == "":
		return empty
	case syntax == TOML:
		return kindOfTOML(value)
	}
	return plainText
}

// yamlConstants are the words that are no text, unless they are quoted.
var yamlConstants = strings.Fields("true True TRUE false False FALSE null Null NULL ~")

func kindOfYAML(value string) valueKind {
	switch {
	case value == "" || value[0] == '#':
		return empty
	case values().blockHeader.MatchString(value):
		return plainText
	case slices.Contains(yamlConstants, value) || value[0] == '*' && !strings.Contains(value, " "):
		return bare
	case strings.Contains(`"'[{`, value[:1]):
		value = values().yaml.ReplaceAllString(value, "${1}"+quotedMark)
		return kindOfStructure(value)
	case strings.Contains("*%@`,]}|>", value[:1]) || strings.HasPrefix(value, "- ") || strings.HasPrefix(value, "? "):
		return broken
	}
	words, _, hasComment := strings.Cut(value, " #")
	switch {
	case strings.Contains(strings.ReplaceAll(words, "\n", " ")+" ", ": "):
		return broken
	case hasComment:
		return commented
	}
	return plainText
}

// kindOfStructure returns the kind of a string, a list or a map, whose strings have been replaced by quotedMark.
func kindOfStructure(value string) valueKind {
	value, _, hasComment := strings.Cut(value, " #")
	value = strings.TrimSpace(value)
	switch {
	case value == quotedMark && hasComment:
		return commented
	case value == quotedMark:
		return plainText
	case !strings.Contains("[{", value[:1]) || !strings.ContainsAny(value[len(value)-1:], "]},["):
		return broken
	}
	for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune("[]{},:=", r) }) {
		item = strings.TrimSpace(item)
		if item != quotedMark && strings.Contains(item, quotedMark) || strings.IndexAny(item, `"'`) == 0 {
			return broken
		}
	}
	items := 1 + strings.Count(strings.TrimRight(value, ",]} \n"), ",")
	keys := strings.Count(value, ": ") + strings.Count(value, ":,") + strings.Count(value, ":]")
	return valueKind(fmt.Sprintf("a list or a map of %d items and %d keys", items, keys))
}

// skeletonOfTOML returns a value with quotedMark for each string, and without comments.
func skeletonOfTOML(value string) string {
	return values().toml.ReplaceAllStringFunc(value, func(found string) string {
		if found[0] == '#' {
			return ""
		}
		return quotedMark
	})
}

// tomlLength returns the length of the value of TOML that text starts with. It ends with the first line
// that leaves no string and no array open.
func tomlLength(text string) (length int) {
	for depth := 0; ; {
		at := values().tomlToken.FindStringIndex(text[length:])
		if at == nil {
			return len(text)
		}
		switch text[length+at[0]] {
		case '[':
			depth++
		case ']':
			depth--
		case '\n':
			if depth <= 0 {
				return length + at[0]
			}
		}
		length += at[1]
	}
}

func kindOfTOML(value string) valueKind {
	skeleton := strings.TrimSpace(skeletonOfTOML(value))
	switch {
	case skeleton == "":
		return empty
	case strings.ContainsAny(skeleton, `"'[{`+quotedMark):
		return kindOfStructure(skeleton)
	case skeleton == "true" || skeleton == "false" || strings.Trim(skeleton, "0123456789+-_.:eETZ ") == "":
		return bare
	}
	return broken
}

// isYesOrNo reports whether YAML 1.1, which many parsers follow, reads a value as true or false.
func isYesOrNo(value string) bool {
	return slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(value))
}
