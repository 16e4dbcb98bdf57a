package secret

// Hiding a credential that was recognised in one place wherever else it stands, as it may with no name before it.

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
)

// known is a set of credentials, of minValue bytes or more, that can be searched for all at once.
type known struct {
	values []string
	sorted int             // How many there were when they were last sorted.
	starts *[1 << 16]uint8 // A bit for the hash of each one's start, so that few places need a search.
}

// startBit returns the place of the bit for the first minValue bytes of text, which are the number start.
func startBit(start uint64) (index uint16, bit uint8) {
	hash := start * 0x9e3779b97f4a7c15 // Fibonacci hashing.
	return uint16(hash >> 48), 1 << (hash >> 45 & 7)
}

// Learn notes a credential for HideKnown. One that could be an ordinary word, as "postgres" is, is left out.
func (v *Vault) Learn(credential []byte) {
	const longestWord = 11
	credential = bytes.TrimSuffix(credential, []byte(".")) // It may have ended a sentence.
	if len(credential) <= longestWord && !isSecret(credential) || HasMark(string(credential)) {
		return
	}
	k := &v.known
	if k.starts == nil {
		k.starts = new([1 << 16]uint8)
	}
	index, bit := startBit(binary.BigEndian.Uint64(credential))
	k.starts[index] |= bit
	k.values = append(k.values, string(credential))
}

// HideKnown returns text with marks for all the credentials that were learned, and the place of the first, or -1.
func (v *Vault) HideKnown(text string) (marked string, first int) {
	k := &v.known
	if k.values == nil {
		return text, -1
	}
	if len(k.values) > k.sorted {
		slices.Sort(k.values)
		k.values = slices.Compact(k.values)
		k.sorted = len(k.values)
	}
	var out strings.Builder
	var last uint64 // The last minValue bytes.
	copied := 0
	for i := range len(text) {
		last = last<<8 | uint64(text[i])
		start := i + 1 - minValue
		if index, bit := startBit(last); k.starts[index]&bit == 0 || start < copied {
			continue
		}
		value := k.longestAt(text[start:])
		if value == "" || isInMark(text, start) {
			continue
		}
		if copied == 0 {
			first = start
			out.Grow(len(text))
		}
		out.WriteString(text[copied:start])
		out.Write(v.Hide([]byte(value)))
		copied = start + len(value)
	}
	if copied == 0 {
		return text, -1
	}
	out.WriteString(text[copied:])
	return out.String(), first
}

// longestAt returns the longest value that text starts with, or "".
func (k *known) longestAt(text string) string {
	for {
		i, found := slices.BinarySearch(k.values, text)
		if found {
			return text
		}
		if i == 0 {
			return ""
		}
		// Any value that text starts with is also a start of the one that sorts just before it.
		before := k.values[i-1]
		shared := 0
		for shared < len(before) && before[shared] == text[shared] {
			shared++
		}
		text = text[:shared]
	}
}

// isInMark reports whether text[i] is a part of a mark.
func isInMark(text string, i int) bool {
	const longestMark = len(markStart) + 11
	from := max(i-longestMark, 0)
	around := text[from:min(i+longestMark, len(text))]
	covers := func(at []int) bool { return at[0] <= i-from && i-from < at[1] }
	return HasMark(around) && slices.ContainsFunc(mark().FindAllStringIndex(around, -1), covers)
}
