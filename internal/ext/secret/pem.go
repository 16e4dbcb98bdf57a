package secret

// Private keys in PEM, as they are found in files, diffs, logs, JSON and tickets.

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"sync"
	"unicode"
)

const pemStart = "-----BEGIN"

var pem = sync.OnceValue(func() (p struct{ title, lineEnd, header, base64 *regexp.Regexp }) {
	p.title = regexp.MustCompile(`^-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY( BLOCK)?-----`)
	p.lineEnd = regexp.MustCompile(`(\r?\n|\r|\\+r\\+n|\\+[nr])`) // Inside a string, it is an escape.
	p.header = regexp.MustCompile(`\b(Proc-Type|DEK-Info|Version|Comment|Charset): `)
	p.base64 = regexp.MustCompile(`[A-Za-z0-9/](?:[A-Za-z0-9+/=]|\\/|\\u00\w\w)*`)
	return p
})

// findPrivateKey finds the lines of base64 after a title, with or without an END. Prose after the title is no key.
func findPrivateKey(text []byte) (start, end, read int) {
	read = len(pem().title.Find(text))
	if read == 0 {
		return 0, 0, 0
	}
	body, after, _ := bytes.Cut(text[read:], []byte("-----"))
	isEnded := bytes.HasPrefix(bytes.TrimLeft(after, "-"), []byte("END"))
	startsLine := false // The next line is one of the file, and not only of a string in it.
	for len(body) > 0 {
		size := len(body)
		line := body
		if at := pem().lineEnd.FindIndex(body); at != nil {
			size = at[1]
			line = body[:at[0]]
		}
		body = body[size:]
		runs := pem().base64.FindAllIndex(line, -1)
		isKey := runs != nil && (isKeyLine(line, runs) || pem().header.Match(line))
		// The last line may be of any length, and have before it whatever the others have.
		isLast := runs != nil && !isKey && end > 0 && (len(runs) == 1 || isEnded && len(body) < 200)
		if isKey || isLast {
			start = cmp.Or(start, read+runs[0][0])
			end = read + runs[len(runs)-1][1]
		}
		read += size
		// In a log of JSON lines, each line of the key is a string, and the rest of its record follows.
		followsString := !startsLine && bytes.HasPrefix(line, []byte(`"`))
		if runs != nil && !isKey && !(isLast && isEnded) && !followsString {
			break
		}
		startsLine = text[read-1] == '\n'
	}
	return start, end, read
}

// isKeyLine reports whether a line has a long run of base64 that is no hash, or nothing but a run that is no word.
func isKeyLine(line []byte, runs [][]int) bool {
	isLong := func(run []int) bool {
		return run[1]-run[0] >= 40 && bytes.ContainsFunc(line[run[0]:run[1]], unicode.IsUpper)
	}
	first := line[runs[0][0]:runs[0][1]]
	return slices.ContainsFunc(runs, isLong) || len(runs) == 1 && bytes.ContainsFunc(first[1:], unicode.IsUpper)
}
