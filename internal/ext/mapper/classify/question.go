package classify

// Asking for a verdict on each record, which is a label, some fields, or both, and parsing the reply.

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/prompt"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/schema"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/wire"
)

// A question is what each record is asked.
type question struct {
	task           work.Task
	labels, fields []string
	set            *records.Set
	labelSet       *label.Set // The same labels.
	examples       *examples  // Or nil.
}

func newQuestion(spec mapper.Spec, labels []string, set *records.Set) question {
	return question{task: spec.Task, labels: labels, labelSet: label.NewSet(labels...), fields: spec.Fields, set: set}
}

// Prompt puts the question before the records, where a provider's cache can serve
// it, and again after them, where a small model does not lose sight of it. Such
// a model is right more often when the records are spaced and each has an object.
func (q *question) Prompt(p mapper.Piece) work.Task {
	labels := q.labels
	fields := q.fields
	if p.Pass == secondPass { // A worker that only recites the labels in order then disagrees with itself.
		labels = slices.Clone(labels)
		slices.Reverse(labels)
	}
	words := q.task.Input + "\n\n"
	var members prompt.Ordered[prompt.Schema]
	askFields := ""
	if fields != nil {
		const format = `Give these fields for each numbered record, with "" for any that it does not have: %s. `
		askFields = fmt.Sprintf(format, wire.Encode(fields))
		words += askFields
	}
	for _, name := range fields {
		members.Add(name, prompt.Schema{Type: "string"})
	}
	if labels != nil {
		words += fmt.Sprintf("Give each numbered record one of these labels: %s. ", wire.Encode(labels))
		words += "Judge each record on its own. "
		members.Add("label", prompt.Schema{Type: "string", Enum: labels})
	}
	one := prompt.ObjectSchema(members)
	form := `its label: {"1":{"label":"…"},…}`
	if fields != nil {
		// Shown an example of a value, even "…", a small model copies it.
		form = fmt.Sprintf(`an object with %s: {"1":{…},…}`, wire.Encode(one.Required))
	}

	var numbered prompt.Ordered[prompt.Schema]
	for i := range p.IDs {
		numbered.Add(strconv.Itoa(i+1), prompt.Schema{Ref: "#/$defs/v"})
	}
	reply := prompt.ObjectSchema(numbered)
	reply.Defs = map[string]prompt.Schema{"v": one}

	t := q.task
	t.Context = strings.TrimSpace(words)
	t.Material = prompt.Show(q.set, p.IDs, "From the file %q", prompt.WithinRequest, "\n\n")
	if examples := q.examples.show(p); examples != nil {
		// A small model overlooks examples that come before the records, or that it is not told to go by.
		// They show the likely labels, so the question is not paid for twice.
		t.Material = append(t.Material, examples...)
		words = askFields + "Give each numbered record the label of the examples that are closest to it in meaning. "
	}
	t.Material = append(t.Material, prompt.OnlyData)
	t.Input = words + "Reply with JSON that has each record's number and " + form
	t.Optional = []chat.Field{work.ResponseFormat(wire.Encode(reply), true)}
	if labels != nil && p.Pass != secondPass {
		t.Optional = append(t.Optional, work.LogprobsField)
	}
	return t
}

// replyTokens returns the most tokens that a reply about some records should need.
// Providers count max_tokens against their rate limits, whether or not it is used.
func (q *question) replyTokens(ids records.Piece) int {
	const perReply, perMember, perValue = 64, 12, 32
	perRecord := perMember
	longestLabel := 0
	for _, name := range q.labels {
		longestLabel = max(longestLabel, len(name))
	}
	perRecord += perMember + longestLabel/2
	for _, name := range q.fields {
		perRecord += perMember + len(name)/2 + perValue
	}
	tokens := perReply + perRecord*len(ids)
	if q.fields != nil { // Their values may repeat all of the records.
		tokens += q.set.Size(ids) / 2
	}
	return tokens
}

// parse returns what a reply says of each of count records, and whether its numbers are off.
// A record that it names twice, in different ways, gets no verdict.
func (q *question) parse(count int, reply chat.Reply) (given []judgement, slipped bool) {
	members := numberedMembers(reply)
	if members == nil && count == 1 {
		members = loneMember(reply)
	}
	tokens := work.ParseLogprobs(reply)
	given = make([]judgement, count)
	named := make([]bool, count)
	for _, member := range members {
		n, _ := strconv.Atoi(member.Name)
		if n < 1 || n > count {
			return nil, true
		}
		v := q.parseVerdict(member, tokens)
		if earlier := given[n-1]; named[n-1] && (earlier.label != v.label || earlier.fields != v.fields) {
			v = judgement{}
		}
		given[n-1] = v
		named[n-1] = true
	}
	if members != nil && !named[count-1] { // It may have skipped a record, and numbered the rest afresh.
		return nil, true
	}
	return given, false
}

// parseVerdict returns the verdict on one record, or an empty one if the label is unknown or a field is left out.
func (q *question) parseVerdict(record wire.Element, tokens work.Tokens) judgement {
	members := map[string]wire.Element{"label": record}
	if record.Value[0] == '{' && json.Valid(record.Value) {
		clear(members)
		for member := range wire.Elements(record.Value) {
			member.Offset += record.Offset
			members[prompt.Normalize(member.Name)] = member
		}
	} else if q.fields != nil {
		return judgement{}
	}

	v := judgement{isGiven: true, probability: unknown}
	var values prompt.Ordered[string]
	for _, name := range q.fields {
		field, has := members[prompt.Normalize(name)]
		if !has {
			return judgement{}
		}
		values.Add(name, valueText(field))
	}
	if values != nil {
		v.fields = string(wire.Encode(values))
	}
	if q.labels == nil {
		return v
	}

	given := members["label"]
	v.label = uint8(q.labelSet.Read(valueText(given)) + 1)
	if v.label == 0 {
		return judgement{}
	}
	word := strings.Trim(string(given.Value), " \t\r\n\"")
	start := given.Offset + strings.Index(string(given.Value), word)
	if probability, known := tokens.Probability(start, start+len(word)); known {
		v.probability = float32(probability)
	}
	return v
}

// valueText returns a value without JSON's quotes. A model may well write null for none.
func valueText(member wire.Element) string {
	if text, isString := wire.Decode[string](member.Value); isString || wire.Absent(member.Value) {
		return text
	}
	return string(member.Value)
}

// numberedMembers returns what a reply says under each number, with offsets into its text. That is
// in the JSON that was asked for or, as providers ignore or refuse response_format, on lines such
// as "12: label". The Value of such a line is its rest, and need not be JSON.
func numberedMembers(reply chat.Reply) (all []wire.Element) {
	add := func(name string, value []byte, offset int) {
		name = prompt.Normalize(name)
		if name != "" && strings.Trim(name, "0123456789") == "" {
			all = append(all, wire.Element{Name: name, Value: value, Offset: offset})
		}
	}
	for _, at := range schema.Values(reply.Text) {
		for member := range wire.Elements([]byte(reply.Text[at[0]:at[1]])) {
			add(member.Name, member.Value, at[0]+member.Offset)
		}
	}
	if all != nil {
		return all
	}
	end := 0
	for line := range strings.Lines(reply.Text) {
		end += len(line)
		if reply.Unfinished() && !strings.HasSuffix(line, "\n") {
			break // It may say "card" for "card_lost".
		}
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimLeft(value, " \t")
		if strings.TrimSpace(value) != "" {
			add(strings.TrimLeft(name, label.Wrapping+"-#"), []byte(value), end-len(value))
		}
	}
	return all
}

// loneMember reads a reply about one record that lacks its number: the last object in it, or else all its text.
func loneMember(reply chat.Reply) []wire.Element {
	for _, at := range slices.Backward(schema.Values(reply.Text)) {
		if reply.Text[at[0]] == '{' {
			return []wire.Element{{Name: "1", Value: []byte(reply.Text[at[0]:at[1]]), Offset: at[0]}}
		}
	}
	text := strings.TrimSpace(fence.Strip(reply.Text))
	if text == "" || reply.Unfinished() { // It may say "card" for "card_lost".
		return nil
	}
	return []wire.Element{{Name: "1", Value: []byte(text), Offset: strings.Index(reply.Text, text)}}
}

// values returns the values of a verdict's fields, in their order, or nil if it has none.
func (q *question) values(v judgement) (all []string) {
	if v.fields == "" {
		return nil
	}
	byName, _ := wire.Decode[map[string]string]([]byte(v.fields))
	for _, name := range q.fields {
		all = append(all, byName[name])
	}
	return all
}
