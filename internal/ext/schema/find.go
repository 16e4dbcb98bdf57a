package schema

// Finding the value that a model meant, among its prose.

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

// Found is what a text has that fits a schema.
type Found struct {
	Value     string   // The JSON, or "" if none fits.
	Beside    string   // What else the text says.
	Problem   string   // Why none fits; it finishes the sentence "The answer …".
	Unchecked []string // What the schema asks of Value, but was not checked.
}

// Find returns the last value in text that fits schema, which must be valid JSON.
func Find(schema, text string) (found Found) {
	c := &checker{root: decode(schema), patterns: map[string]*regexp.Regexp{}}
	c.steps = 1_000_000 + 20*(len(schema)+len(text))
	echo := canonical(c.root) // Models repeat the schema, which may well fit itself.
	for _, at := range slices.Backward(Values(text)) {
		source := text[at[0]:at[1]]
		value := decode(source)
		if echo != "{}" && canonical(value) == echo {
			found.Problem = cmp.Or(found.Problem, "repeats the schema, and is not a value that fits it")
			continue
		}
		c.unchecked = map[string]bool{}
		r := c.check(c.root, value, 0)
		if r.problem == "" {
			found = Found{Value: source, Beside: beside(text, at)}
			if r.unsure {
				found.Unchecked = slices.Sorted(maps.Keys(c.unchecked))
			}
			return found
		}
		if found.Problem == "" {
			slices.Reverse(r.path)
			place := strings.Join(append([]string{"$"}, r.path...), ".")
			found.Problem = "does not fit the schema: " + fault.Shorten(place, 200) + " " + r.problem
		}
	}
	if found.Problem == "" {
		found.Problem = "is not JSON"
	}
	return found
}

// beside returns the words around a value, without the fence that holds it.
func beside(text string, at [2]int) string {
	before := strings.TrimSpace(text[:at[0]])
	after := strings.TrimSpace(text[at[1]:])
	for _, language := range []string{"```json", "```JSON"} {
		before = strings.TrimSuffix(before, language)
	}
	return strings.TrimSpace(strings.TrimRight(before, "`") + " " + strings.TrimLeft(after, "`"))
}

// Values returns the start and end of each JSON value in text that is no part
// of another, not even of a broken one: an object or array anywhere, and any
// other value that has a line to itself.
func Values(text string) (values [][2]int) {
	add := func(from, to int) bool {
		source := strings.TrimSpace(text[from:to])
		valid := json.Valid([]byte(source))
		if valid {
			from += strings.Index(text[from:to], source)
			values = append(values, [2]int{from, from + len(source)})
		}
		return valid
	}
	var depth, opened, offset int
	for line := range strings.Lines(text) {
		from := offset
		offset += len(line)
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			depth = 0 // An unmatched bracket in the prose hides nothing in the next block.
		}
		if depth == 0 {
			wholeLine := add(from, offset)
			if wholeLine {
				continue
			}
		}
		quoted := false
		for i := from; i < offset; i++ {
			switch b := text[i]; {
			case quoted && b == '\\':
				i++
			case b == '"' && depth > 0:
				quoted = !quoted
			case quoted:
			case b == '{' || b == '[':
				depth++
				if depth == 1 {
					opened = i
				}
			case (b == '}' || b == ']') && depth > 0:
				depth--
				if depth == 0 {
					add(opened, i+1)
				}
			}
		}
	}
	return values
}
