package secret

// A terminal's escapes, such as colours, which may stand anywhere in a credential or between it and its name.

import (
	"bytes"
	"sort"
)

// escapeStarts are how an escape begins: in a log, and in a JSON string.
var escapeStarts = [][]byte{[]byte("\x1b["), []byte(`\u001b[`)}

// A plainText is a text without its escapes.
type plainText struct {
	text []byte
	gaps []gap // In order.
}

// A gap is where an escape was.
type gap struct {
	at      int // In the plain text.
	removed int // The bytes of this escape, and of all before it.
}

// withoutEscapes returns text without the escapes that have this start. If there is none, it returns nothing.
func withoutEscapes(text, start []byte) (p plainText) {
	rest := text
	for {
		before, escape, found := bytes.Cut(rest, start)
		if !found {
			break
		}
		p.text = append(p.text, before...)
		rest = bytes.TrimLeft(escape, "0123456789;:?")
		if len(rest) > 0 && isAlphanumeric(rune(rest[0])) { // An escape's numbers end in one letter.
			rest = rest[1:]
		}
		p.gaps = append(p.gaps, gap{len(p.text), len(text) - len(rest) - len(p.text)})
	}
	if p.gaps != nil {
		p.text = append(p.text, rest...)
	}
	return p
}

// place returns where a byte of the plain text stood among the escapes.
func (p plainText) place(i int) int {
	before := sort.Search(len(p.gaps), func(n int) bool { return p.gaps[n].at > i })
	if before == 0 {
		return i
	}
	return i + p.gaps[before-1].removed
}
