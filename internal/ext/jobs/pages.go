package jobs

// Cutting any JSON object into pages, each a whole object. To join them again,
// join the strings, lists and objects that have the same name.

import (
	"bytes"
	"unicode/utf8"

	"thinking-agent-mcp/internal/wire"
)

const (
	pageLabelRoom = 120 // For the members "page" and "next".
	maxRepeated   = 250 // Bytes of a member that each page repeats.
)

type pager struct {
	size  int
	pages []string
	page  []byte
	open  []container // Those that the next value is inside, from the outside in.
}

type container struct {
	start []byte // What opens it again on a new page.
	end   byte
}

func paginate(object string, size int) []string {
	if size == 0 || len(object) <= size {
		return []string{object}
	}
	p := pager{size: size - pageLabelRoom}
	p.put(nil, []byte(object))
	return append(p.pages, string(p.page))
}

// room is what is left of the page, once it has a comma and is closed.
func (p *pager) room() int { return p.size - len(p.page) - 1 - len(p.open) }

func (p *pager) write(parts ...[]byte) {
	if n := len(p.page); n > 0 && p.page[n-1] != '{' && p.page[n-1] != '[' {
		p.page = append(p.page, ',')
	}
	p.page = append(p.page, bytes.Join(parts, nil)...)
}

func (p *pager) newPage() {
	for i := len(p.open) - 1; i >= 0; i-- {
		p.page = append(p.page, p.open[i].end)
	}
	p.pages = append(p.pages, string(p.page))
	p.page = nil
	for _, c := range p.open {
		p.write(c.start)
	}
}

// put adds a value under a label, which is its name and a colon or, in a list, nothing.
func (p *pager) put(label, value []byte) {
	fits := func() bool { return len(label)+len(value) <= p.room() }
	// Content may be cut anywhere. Anything else is better moved than cut, even on a page that is half empty.
	isContent := string(label) == `"content":`
	if !fits() && !isContent && p.room() < p.size/2 {
		p.newPage()
	}
	switch {
	case fits():
		p.write(label, value)
	case value[0] == '"':
		p.putText(label, value[1:len(value)-1])
	case value[0] == '{' || value[0] == '[':
		p.putEach(label, value)
	default:
		p.write(label, value)
	}
}

func (p *pager) putEach(label, value []byte) {
	c := container{append(bytes.Clone(label), value[0]), value[len(value)-1]}
	p.write(c.start)
	p.open = append(p.open, c)
	for element := range wire.Elements(value) {
		item := element.Value
		var name []byte
		if c.end == '}' {
			name = append(wire.AppendString(nil, element.Name), ':')
		}
		p.put(name, item)

		// Every page says whose it is, and whether that succeeded.
		isID := string(name) == `"id":` && item[0] == '"' && len(item) <= maxRepeated
		isSuccess := string(name) == `"success":` && (item[0] == 't' || item[0] == 'f')
		if isID || isSuccess {
			self := &p.open[len(p.open)-1]
			if !bytes.HasSuffix(self.start, []byte("{")) {
				self.start = append(self.start, ',')
			}
			self.start = append(self.start, name...)
			self.start = append(self.start, item...)
		}
	}
	p.page = append(p.page, c.end)
	p.open = p.open[:len(p.open)-1]
}

// putText adds the inside of a JSON string, over as many pages as it takes.
func (p *pager) putText(label, text []byte) {
	quote := []byte(`"`)
	for {
		n := cutText(text, p.room()-len(label)-2)
		if n > 0 {
			p.write(label, quote, text[:n], quote)
		}
		text = text[n:]
		if len(text) == 0 {
			return
		}
		p.newPage()
	}
}

// cutText returns how much of the inside of a JSON string fits in room: up to
// the end of a line if one is near, and never into a character or an escape.
func cutText(text []byte, room int) int {
	if len(text) <= max(room, 0) {
		return len(text)
	}
	var end, lineEnd int
	for {
		_, size := utf8.DecodeRune(text[end:])
		if text[end] == '\\' {
			size = len(`\n`)
			if text[end+1] == 'u' {
				size = len(`\u0000`)
			}
		}
		if end+size > room {
			break
		}
		end += size
		if size == 2 && string(text[end-2:end]) == `\n` {
			lineEnd = end
		}
	}
	if lineEnd > max(room, 0)/2 {
		return lineEnd
	}
	return end
}
