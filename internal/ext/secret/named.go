package secret

// Values that the text itself names as secret, as in POSTGRES_PASSWORD=… or getenv("API_TOKEN", "…").
// One rule does more than a longer list of vendors' forms: the value is the first literal after the name.

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	startsCJK = 0xe0 // From this first byte on, a character is a dash, a curly quote or of a script without spaces.
	quotes    = "\"'`"
	lowerCase = 0x20 // The bit that a capital letter lacks.
)

// names are the ends of the names, in lower case and without _ or -.
var names = []string{
	"password", "passwd", "passphrase", "pass", "secret", "token", "authorization",
	"apikey", "accesskey", "privatekey", "secretkey", "secretkeybase",
}

// endsInName reports whether text ends in one of the names.
func endsInName(text []byte) bool {
	for _, name := range names {
		if hasName(text, name) {
			return (name != "pass" || isWordPass(text)) && !hasName(text, "publickeytoken") // That of .NET is no secret.
		}
	}
	return false
}

// hasName reports whether text ends in a name, whatever its letter case and the _ or - inside it.
func hasName(text []byte, name string) bool {
	left := len(name)
	for i := len(text) - 1; i >= 0 && left > 0; i-- {
		if text[i]|lowerCase == name[left-1] {
			left--
		} else if left == len(name) || text[i] != '_' && text[i] != '-' {
			return false
		}
	}
	return left == 0
}

// isWordPass tells DB_PASS and dbPass from "bypass", and from the PASS before the name of a test.
func isWordPass(text []byte) bool {
	start := len(text) - len("pass")
	if start == 0 || text[start-1] <= ' ' {
		return string(text[start:]) != "PASS"
	}
	before := rune(text[start-1])
	return !unicode.IsLetter(before) || unicode.IsLower(before) && text[start] == 'P'
}

// The ways in which a value follows its name. Each pattern starts at the name's end, and ends at the value's start.
var leads = sync.OnceValue(func() (p struct{ quoted, wrapped, bare, tag, flag, nextName, control *regexp.Regexp }) {
	const (
		space     = `[ \t]{0,40}`
		gap       = `\s{0,40}` // It may have a line's end.
		quote     = `(?:\\{0,3}["'\x60])`
		nameEnd   = `^[\\"'\x60\]*)]{0,5}` + space
		nextValue = `,?` + gap + quote + `?(?:value|default)` + quote + `?` + space + `[:=]`
		yaml      = `: +(?:[|>][+-]?\r?\n|&\w+ )` // A block, or an anchor.
		sign      = `(?::=|=>|=|:\*\* |:-|` + yaml + `|:|` + nextValue + `)` + space
		withType  = `[: \[][\w&'\[\].<>|?! ]{0,40}=`
		operator  = `(?:[,(]|[=!]==?|\|\||\?[?:]|or|` + withType + `)` + space
		opening   = `[bru@]?(?:` + quote + `{3}|` + quote + `)`
		// A variable's default, or the scheme of an Authorization header.
		prefix = `(?:\$\{[\w.]+:[-=]?|\[?(?i:bearer|basic|token|bot|apikey|oauth|ssws) )?`
	)
	p.quoted = regexp.MustCompile(nameEnd + `(?:` + sign + `\[?|` + operator + `|= \(?` + gap + `|=` + gap + `)` +
		opening + prefix)
	p.wrapped = regexp.MustCompile(nameEnd + `(?:` + sign + `|` + operator + `)[\w.:\[\]]{1,40}\((?:\w+=)?` + opening)
	p.bare = regexp.MustCompile(nameEnd + sign + prefix)
	p.tag = regexp.MustCompile(`^(?:["']| \w+=[^<>]*|</name>` + gap + `<value)?>` + gap +
		`(?:<!\[CDATA\[)?([^\s<]+?)(?:\]\]>)?` + gap + `</`)
	p.control = regexp.MustCompile(`^\\([nrt]|u00[01]|x[01])`)
	// A space is enough after these names: a flag, and those of a Dockerfile, of C and of SQL.
	p.flag = regexp.MustCompile(`(?:(?:^|\s)--?[\w.-]+|(?:\bENV|#define) \w+|\bPASSWORD)$`)
	// A separator does not belong to a value if a space or another name follows it.
	p.nextName = regexp.MustCompile(`^[,;&|](\s|$|["']?[\w.-]{1,40}["']?[=:])`)
	return p
})

// sentence matches two plain words, as they follow the name in "the token was refused". No value follows those.
var sentence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^,? [a-z]+ [a-z]+[ ,=\r\n]`) })

// findNamed is a matcher for the text after a name. before ends in that name.
func (f Finder) findNamed(before, text []byte) (start, end, read int) {
	const longestLead = 200
	lead := text[:min(len(text), longestLead)]
	if sentence().Match(lead) { // Most names in prose and logs end here, at a small part of what the leads cost.
		return 0, 0, 0
	}
	before = before[bytes.LastIndexByte(before, '\n')+1:]
	separators := ",;|"
	if bytes.ContainsAny(before, "?&") { // Only in a URL's query, as generators use it too.
		separators += "&"
	}
	if at := leads().tag.FindSubmatchIndex(lead); at != nil {
		start = at[2]
		end = at[3]
	} else if at := leads().quoted.FindIndex(lead); at != nil {
		start = at[1]
		end = start + valueSize(text[start:], "")
	} else if at := leads().wrapped.FindIndex(lead); at != nil {
		start = at[1]
		end = start + valueSize(text[start:], "")
		if !isScrambled(text[start:end]) { // A call is more often given a name than a secret.
			return 0, 0, start
		}
	} else if at := leads().bare.FindIndex(lead); at != nil {
		start = at[1]
		end = start + valueSize(text[start:], separators)
		if f.IsProgram && isExpression(before, text[:start], text[start:end], text[end:]) {
			return 0, 0, start
		}
	} else if bytes.HasPrefix(text, []byte(" ")) && !bytes.HasPrefix(text, []byte(" -")) && leads().flag.Match(before) {
		start = len(lead) - len(bytes.TrimLeft(lead, ` \`+quotes))
		end = start + valueSize(text[start:], separators)
	}
	switch value := text[start:end]; {
	case isSecret(value):
		return start, end, end
	case len(value) < longestLead: // It may have a name in it, as ${DB_PASS:-…} has.
		return 0, 0, 0
	}
	return 0, 0, end
}

// valueSize returns the length of the value that text starts with. One in quotes has no separators.
func valueSize(text []byte, separators string) (size int) {
	for ; size < len(text); size++ {
		b := text[size]
		separates := strings.IndexByte(separators, b) >= 0 && leads().nextName.Match(text[size:])
		if b <= ' ' || b >= startsCJK || closesValue(text[size:]) || separates || bytes.HasPrefix(text[size:], []byte("</")) {
			break
		}
		if bytes.HasPrefix(text[size:], []byte(`\\`)) { // The second escapes nothing.
			size++
		}
	}
	if separators == "" {
		return len(bytes.TrimRight(text[:size], `\`))
	}
	return len(bytes.TrimRight(text[:size], `\)]},`))
}

// closesValue reports whether text starts with an escape such as \n, or with a quote that no letter or digit follows.
func closesValue(text []byte) bool {
	rest, isEscape := bytes.CutPrefix(text, []byte(`\`))
	if isEscape && leads().control.Match(text) {
		return true
	}
	isQuote := len(rest) > 0 && strings.IndexByte(quotes, rest[0]) >= 0
	return isQuote && (len(rest) == 1 || !isAlphanumeric(rune(rest[1])))
}

// isExpression reports whether a value without quotes is a part of a program, and not of a string or a comment in it.
// A string of many lines does not show on each of them, so a value that is written as in a settings file is kept back.
func isExpression(before, lead, value, after []byte) bool {
	isOpen := func(quote rune) bool { return bytes.Count(slices.Concat(before, lead), []byte{byte(quote)})%2 == 1 }
	isText := strings.ContainsFunc(quotes, isOpen) ||
		bytes.Contains(before, []byte("//")) || bytes.Contains(before, []byte("#"))
	isSetting := string(lead) == "=" && len(bytes.TrimLeft(after[:min(len(after), 1)], "\r\n")) == 0
	return !isText && (bytes.ContainsAny(value, "([") || !isSetting && !isScrambled(value))
}
