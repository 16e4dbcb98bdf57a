package check

// XML, as encoding/xml reads it. A piece is some lines of a file, so its elements need not pair.

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
)

func newXMLDecoder(text string) *xml.Decoder {
	d := xml.NewDecoder(strings.NewReader(text))
	// Whatever a file declares, it has been read as UTF-8.
	d.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	return d
}

// readTags returns the tags that next yields, each with the attributes that name it, or the first error.
func readTags(next func() (xml.Token, error)) (tags []string, err error) {
	for {
		token, err := next()
		switch token := token.(type) {
		case xml.StartElement:
			tag := "<" + token.Name.Local
			for _, a := range token.Attr {
				if a.Name.Local == "name" || a.Name.Local == "id" || a.Name.Local == "key" {
					tag += fmt.Sprintf(" %s=%q", a.Name.Local, a.Value)
				}
			}
			tags = append(tags, tag+">")
		case xml.EndElement:
			tags = append(tags, "</"+token.Name.Local+">")
		}
		if err == io.EOF {
			return tags, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// compareTags compares the tags of two texts, unless the old one starts or ends inside one.
// Their order does not count, since words take their markup along.
func (r *Report) compareTags(oldText, newText string) {
	before, errBefore := readTags(newXMLDecoder(oldText).RawToken)
	after, errAfter := readTags(newXMLDecoder(newText).RawToken)
	switch {
	case errBefore != nil:
	case errAfter != nil:
		r.add(lostPart, "it no longer parses: %v", errAfter)
	default:
		r.compareLists("an element", before, after)
		r.compareCounts("tags", len(before), max(len(after), len(before)))
	}
}
