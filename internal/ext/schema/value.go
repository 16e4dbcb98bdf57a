package schema

// JSON values, and when two are equal.

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// decode reads valid JSON, and keeps each number as it is written.
func decode(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	decoder.Decode(&value)
	return value
}

// exact returns a number's value, or nil for one such as 1e999999999, which would fill the memory.
func exact(n json.Number) *big.Rat {
	_, exponent, _ := strings.Cut(strings.ToLower(string(n)), "e")
	if len(n) > 400 || len(strings.TrimLeft(exponent, "+-0")) > 3 {
		return nil
	}
	value, _ := new(big.Rat).SetString(string(n))
	return value
}

// Key is equal for equal JSON values, however they are written. The text must be valid.
func Key(text string) string { return canonical(decode(text)) }

func canonical(value any) string { return string(appendCanonical(nil, value)) }

func appendCanonical(out []byte, value any) []byte {
	switch value := value.(type) {
	case json.Number:
		if n := exact(value); n != nil {
			return append(out, n.RatString()...)
		}
		return append(out, value...)
	case string:
		return wire.AppendString(out, value)
	case bool:
		return strconv.AppendBool(out, value)
	case []any:
		out = append(out, '[')
		for _, item := range value {
			out = appendCanonical(out, item)
			out = append(out, ',')
		}
		return append(out, ']')
	case map[string]any:
		out = append(out, '{')
		for _, name := range slices.Sorted(maps.Keys(value)) {
			out = wire.AppendString(out, name)
			out = appendCanonical(out, value[name])
			out = append(out, ',')
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

// excerpt returns the start of a value, for a message.
func excerpt(value any) string { return fault.Shorten(string(wire.Encode(value)), 300) }
