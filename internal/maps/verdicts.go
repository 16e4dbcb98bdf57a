package maps

// Asking for a verdict on each record, which is a label, some fields, or both, and reading the reply.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/records"
	"thinking-agent-mcp/internal/schema"
	"thinking-agent-mcp/internal/wire"
	"thinking-agent-mcp/internal/work"
)

const (
	maxLabels = 200
	maxFields = 20
	maxName   = 200 // Bytes.

	// With more, a small model loses track of which record it is at. docs/real-model.md has the figures.
	recordsPerRequest = 5
)

// verdicts is what counts, labels, fields and table have in common. They differ only in what they write.
type verdicts struct {
	plain
	labelOf map[string]uint8 // By its bare form.
}

func newVerdicts(p plain) verdicts {
	v := verdicts{p, map[string]uint8{}}
	for i, label := range v.Labels {
		v.labelOf[bare(label)] = uint8(i + 1)
	}
	return v
}

func (v verdicts) prepare(*records.Options) (faults fault.List) {
	needsFields := v.name == "fields"
	needsLabels := v.Fields == nil && !needsFields
	if (v.Labels != nil || needsLabels) && !areNames(v.Labels, 2, maxLabels) {
		faults.Add("labels must be 2 to %d short names that differ in more than letter case: "+
			"list every kind of record, with “other” for the rest", maxLabels)
	}
	if (v.Fields != nil || needsFields) && !areNames(v.Fields, 1, maxFields) {
		faults.Add("fields must be 1 to %d short names that differ in more than letter case", maxFields)
	}
	if v.Labels != nil && slices.ContainsFunc(v.Fields, func(name string) bool { return bare(name) == "label" }) {
		faults.Add("fields has “label”, which is where labels go: give that field another name")
	}
	return faults
}

// areNames reports whether there are least to most names, and a reply could tell them apart.
func areNames(names []string, least, most int) bool {
	seen := map[string]bool{"": true}
	for _, name := range names {
		if seen[bare(name)] || len(name) > maxName || strings.Contains(name, "\n") {
			return false
		}
		seen[bare(name)] = true
	}
	return least <= len(names) && len(names) <= most
}

// ask puts the question before the records, where a provider's cache can serve
// it, and again after them, where a small model does not lose sight of it. Such
// a model is right more often when the records are spaced and each has an object.
func (v verdicts) ask(p records.Piece) work.Task {
	question := v.Task.Input + "\n\n"
	var members wire.Ordered[shape]
	if v.Fields != nil {
		const words = `Give these fields for each numbered record, with "" for any that it does not have: %s. `
		question += fmt.Sprintf(words, wire.Encode(v.Fields))
	}
	for _, name := range v.Fields {
		members = append(members, wire.Member[shape]{Name: name, Value: shape{Type: "string"}})
	}
	if v.Labels != nil {
		question += fmt.Sprintf("Give each numbered record one of these labels: %s. ", wire.Encode(v.Labels))
		question += "Judge each record on its own. "
		members = append(members, wire.Member[shape]{Name: "label", Value: shape{Type: "string", Enum: v.Labels}})
	}
	verdict := object(members)
	form := `its label: {"1":{"label":"…"},…}`
	if v.Fields != nil {
		// Shown an example of a value, even "…", a small model copies it.
		form = fmt.Sprintf(`an object with %s: {"1":{…},…}`, wire.Encode(verdict.Required))
	}

	var numbered wire.Ordered[shape]
	for i := range p {
		numbered = append(numbered, wire.Member[shape]{Name: strconv.Itoa(i + 1), Value: shape{Ref: "#/$defs/v"}})
	}
	reply := object(numbered)
	reply.Defs = map[string]shape{"v": verdict}

	t := v.Task
	t.Context = strings.TrimSpace(question)
	t.Material = append(v.show(p, layout{heading: "From the file %q", number: withinRequest, between: "\n\n"}), onlyData)
	t.Input = question + "Reply with JSON that has each record's number and " + form
	t.Schema = string(wire.Encode(reply))
	t.Strict = true
	t.Odds = v.Labels != nil
	return t
}

// A saying is one name and value in a reply.
type saying struct {
	name  string
	value string // JSON, or the rest of a plain line.
	at    int    // Where the value starts in the reply.
}

func (v verdicts) read(p records.Piece, reply chat.Reply) (r reading) {
	given := make([]finding, len(p))
	twice := make([]bool, len(p))
	for _, s := range sayings(reply) {
		n, _ := strconv.Atoi(s.name)
		if n < 1 || n > len(p) {
			r.note = strayNote
			continue
		}
		f := v.verdict(s, reply)
		earlier := given[n-1]
		if earlier.count > 0 && (earlier.label != f.label || earlier.text != f.text) {
			twice[n-1] = true
		}
		given[n-1] = f
	}
	for i, f := range given {
		if f.count > 0 && !twice[i] {
			f.first = p[i]
			r.findings = append(r.findings, f)
		}
	}
	return r
}

// verdict returns a finding for one record, or an empty one if the label is unknown or a field is left out.
func (v verdicts) verdict(s saying, reply chat.Reply) finding {
	inside := map[string]saying{"label": s}
	if json.Valid([]byte(s.value)) && s.value[0] == '{' {
		clear(inside)
		for _, member := range members(s.value, s.at) {
			inside[member.name] = member
		}
	} else if v.Fields != nil {
		return finding{}
	}

	f := finding{count: 1, chance: unknown}
	var values wire.Ordered[string]
	for _, name := range v.Fields {
		field, has := inside[bare(name)]
		if !has {
			return finding{}
		}
		values = append(values, wire.Member[string]{Name: name, Value: field.text()})
	}
	if values != nil {
		f.text = string(wire.Encode(values))
	}
	if v.Labels == nil {
		return f
	}

	label := inside["label"]
	f.label = v.labelOf[bare(label.text())]
	if f.label == 0 {
		return finding{}
	}
	word := strings.Trim(label.value, marks)
	from := label.at + strings.Index(label.value, word)
	if chance, known := reply.Chance(from, from+len(word)); known {
		f.chance = float32(chance)
	}
	return f
}

// text returns the value without JSON's quotes. A model may well write null for none.
func (s saying) text() string {
	if s.value == "null" {
		return ""
	}
	if text, isString := wire.Decode[string]([]byte(s.value)); isString {
		return text
	}
	return s.value
}

// sayings returns what a reply says under each number: in the JSON that was asked
// for or, as providers ignore or refuse response_format, on lines such as "12: label".
func sayings(reply chat.Reply) (all []saying) {
	add := func(s saying) {
		if s.name != "" && strings.Trim(s.name, "0123456789") == "" {
			all = append(all, s)
		}
	}
	for _, at := range schema.Values(reply.Text) {
		for _, s := range members(reply.Text[at[0]:at[1]], at[0]) {
			add(s)
		}
	}
	if all != nil {
		return all
	}
	at := 0
	for line := range strings.Lines(reply.Text) {
		at += len(line)
		if reply.Unfinished() && !strings.HasSuffix(line, "\n") {
			break // It may say "card" for "card_lost".
		}
		name, value, _ := strings.Cut(line, ":")
		name = strings.TrimLeft(name, marks+"-#")
		if strings.TrimSpace(value) != "" {
			add(saying{bare(name), value, at - len(value)})
		}
	}
	return all
}

// members returns those of a valid JSON value, if it is an object. It starts at offset in the reply.
func members(value string, offset int) (all []saying) {
	decoder := json.NewDecoder(strings.NewReader(value))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		var raw json.RawMessage
		decoder.Decode(&raw)
		raw = bytes.TrimSpace(raw)
		all = append(all, saying{bare(name), string(raw), offset + int(decoder.InputOffset()) - len(raw)})
	}
	return all
}
