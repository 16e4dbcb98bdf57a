package secret

// The forms that credentials have. A false alarm costs little, since a saved file gets its text back.

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A form is one kind of credential.
type form struct {
	sign   []byte // What it always starts with.
	inWord bool   // The sign need not start a word.
	find   matcher
}

// A matcher is given text that starts with a sign. It returns where the
// credential is, if there is one, and how much it read.
type matcher func(text []byte) (start, end, read int)

func (f *form) startsAt(text []byte, i int) bool {
	return bytes.HasPrefix(text[i:], f.sign) && (f.inWord || startsWord(text, i))
}

// What two bytes may be, as bits.
const (
	startsSign = 1 << iota
	endsName
)

// allForms returns the forms, and a table of what each pair of bytes may be. With that, one pass finds them all.
var allForms = sync.OnceValues(func() (all []form, pairs *[256][256]uint8) {
	pairs = new([256][256]uint8)
	for _, name := range names {
		for _, spelling := range []string{name, strings.ToUpper(name)} {
			pairs[spelling[len(name)-2]][spelling[len(name)-1]] |= endsName
		}
	}
	add := func(signs string, inWord bool, find matcher) {
		for _, sign := range strings.Fields(signs) {
			all = append(all, form{[]byte(sign), inWord, find})
			pairs[sign[0]][sign[1]] |= startsSign
		}
	}
	token := func(signs, pattern string) { add(signs, false, matching(pattern, isNoExample)) }

	// AWS
	token("AKIA ASIA ABIA ACCA", `\w{4}[A-Z0-9]{16}\b`)
	token("ABSK bedrock-api-key-", `(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/]{60,}=*`)
	// Google
	token("AIza", `AIza[\w-]{35,}`)
	token("AQ.", `AQ\.[\w-]{40,}`)
	// GitHub
	token("ghp_ gho_ ghu_ ghs_ ghr_", `gh._[A-Za-z0-9]{36,}`)
	token("github_pat_", `github_pat_\w{82,}`)
	// GitLab
	token("glpat- glrt- gldt- glptt- glcbt- gloas- glagent-", `gl[a-z]+-[\w-]{20,}(?:\.\w+)*`)
	// npm
	token("npm_", `npm_[A-Za-z0-9]{36,}`)
	// PyPI
	token("pypi-AgE", `pypi-[\w-]{50,}`)
	// Hugging Face
	token("hf_", `hf_[A-Za-z0-9]{34,}`)
	// Groq, xAI, Perplexity
	token("gsk_ xai- pplx-", `[a-z]+.[A-Za-z0-9]{48,}`)
	// age
	token("AGE-SECRET-KEY-1", `AGE-SECRET-KEY-1[A-Z0-9]{58,}`)
	// Slack
	token("xox xapp-", `(?:xox[abceoprs]|xapp)-\d[\w-]*`)
	// Slack's webhooks
	token("hooks.slack.com/", `hooks.slack.com/\w+/([\w/]{40,})`)
	// Stripe
	token("sk_live_ rk_live_", `.k_live_[A-Za-z0-9]{24,}`)
	// SendGrid
	token("SG.", `SG\.[\w-]{22}\.[\w-]{43}`)
	// Model providers
	add("sk-", false, matching(`sk-[\w-]{32,}`, looksRandom))
	token("sk-ws-", `sk-ws-[\w.-]{31,}[\w-]`)
	// A JSON Web Token
	add("eyJ", false, matching(`eyJ[\w-]*(?:\.[\w-]*){0,2}`, isJWT))
	// A URL's password
	add(`:// :\/\/`, true, matching(`:\\?/\\?/[^\s/:"\\<>,;|?]*:([^\s/"\\<>]+)@`, isPassword))
	add("_access_key _ACCESS_KEY AccessKey", true, matching(`\w{1,40}\W{1,8}?([A-Za-z0-9/+]{40,})`, isNoExample))
	add(pemStart, true, findPrivateKey)
	// Text that looks like a mark is hidden too, or a credential would be put in its place.
	add(markStart, true, matching(markPattern, isNoExample))
	return all, pairs
})

// matching returns a matcher for a pattern. The credential is the pattern's group, if it has one, and must pass a test.
// A pattern that fails must not have read far past the next sign, or the work would not be linear.
func matching(pattern string, test func(credential []byte) bool) matcher {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^" + pattern) })
	return func(text []byte) (start, end, read int) {
		at := compiled().FindSubmatchIndex(text)
		if at == nil {
			return 0, 0, 0
		}
		start = at[len(at)-2]
		end = at[len(at)-1]
		if !test(text[start:end]) {
			return 0, 0, at[1]
		}
		return start, end, at[1]
	}
}

// isNoExample tells a credential from those in AWS's documentation.
func isNoExample(credential []byte) bool {
	return !bytes.HasSuffix(bytes.TrimSuffix(credential, []byte("KEY")), []byte("EXAMPLE"))
}

// isPassword tells a URL's password from a variable, and from a port that a query follows.
func isPassword(text []byte) bool {
	isVariable := bytes.ContainsAny(text, "{}") || string(text) == "%s" || len(bytes.Trim(text, "*x")) == 0
	afterDigits := bytes.TrimLeft(text, "0123456789")
	isPort := len(afterDigits) < len(text) && bytes.HasPrefix(afterDigits, []byte("?"))
	return !isVariable && !isPort
}

func isJWT(token []byte) bool {
	parts := bytes.Split(token, []byte("."))
	return len(parts) == 3 && bytes.HasPrefix(parts[1], []byte("ey"))
}

// looksRandom tells a key from words with hyphens, such as sk-hynix-opens-a-plant-in-2024.
func looksRandom(token []byte) bool {
	const longestWord = 19
	isLong := func(word []byte) bool { return len(word) > longestWord }
	words := bytes.FieldsFunc(token, func(r rune) bool { return !isAlphanumeric(r) })
	return slices.ContainsFunc(words, isLong) || len(token) > 80 && slices.ContainsFunc(words, isMixed)
}

// isMixed reports whether a word has a digit, and a capital after its first letter.
func isMixed(word []byte) bool {
	return bytes.ContainsFunc(word, unicode.IsDigit) && bytes.ContainsFunc(word[1:], unicode.IsUpper)
}
