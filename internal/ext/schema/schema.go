// Package schema checks JSON against a JSON Schema, and finds JSON in a model's text.
//
// It knows the common keywords. What it cannot check it names, and never holds
// against a value. Its work is linear in the sizes of the schema and the value.
package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A result says whether a value fits a schema. The zero value says that it does.
type result struct {
	problem string   // What is wrong, if something surely is.
	path    []string // Where, from the inside out.
	unsure  bool     // Something could not be checked.
}

const maxDepth = 2000 // Of a check, which $ref can send around in circles.

// A checker checks the values of one text against one schema.
type checker struct {
	root      any
	patterns  map[string]*regexp.Regexp // Nil for one that Go cannot compile.
	unchecked map[string]bool
	steps     int // That are left. A few $refs can ask for exponentially many.
}

func (c *checker) cannotCheck(what string) result {
	c.unchecked[what] = true
	return result{unsure: true}
}

func require(ok bool, format string, args ...any) result {
	if ok {
		return result{}
	}
	return result{problem: fmt.Sprintf(format, args...)}
}

// add merges in the result for a part of the value, which is at place. The first problem stays.
func (r *result) add(part result, place ...string) {
	if r.problem == "" {
		r.problem = part.problem
		r.path = append(part.path, place...)
	}
	r.unsure = r.unsure || part.unsure
}

// check checks value against each keyword of schema.
func (c *checker) check(schema, value any, depth int) (r result) {
	if allowed, isBool := schema.(bool); isBool {
		return require(allowed, "is not allowed")
	}
	keywords, isObject := schema.(map[string]any)
	c.steps -= 1 + len(keywords)
	switch {
	case !isObject:
		return c.cannotCheck("a part that is malformed")
	case depth > maxDepth || c.steps < 0:
		return c.cannotCheck("all that the schema asks, which would take too long")
	case depth > 0 && keywords["$id"] != nil && keywords["$id"] != c.rootID():
		return c.cannotCheck("$id") // It would change what each $ref inside it means.
	}
	for _, name := range slices.Sorted(maps.Keys(keywords)) {
		if r.problem == "" {
			r.add(c.checkKeyword(name, keywords, value, depth+1))
		}
	}
	return r
}

func (c *checker) rootID() string {
	root, _ := c.root.(map[string]any)
	id, _ := root["$id"].(string)
	return id
}

// checkKeyword checks value against one keyword of schema.
func (c *checker) checkKeyword(name string, schema map[string]any, value any, depth int) (r result) {
	given := schema[name]
	list, isList := given.([]any)
	object, isObject := value.(map[string]any)
	array, _ := value.([]any)
	properties, _ := schema["properties"].(map[string]any)
	prefix, _ := schema["prefixItems"].([]any)

	switch name {
	case "$schema", "$id", "$comment", "$defs", "definitions",
		"title", "description", "default", "examples", "deprecated", "nullable":
		return r
	case "type":
		if !isList {
			list = []any{given}
		}
		if value == nil && schema["nullable"] == true { // As OpenAPI says it.
			return r
		}
		return c.checkType(list, value)
	case "const":
		return c.checkEnum([]any{given}, value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"minLength", "maxLength", "minItems", "maxItems":
		return c.checkBound(name, given, value)
	case "pattern":
		return c.checkPattern(given, value)
	case "$ref":
		if target := c.resolve(given); target != nil {
			return c.check(target, value, depth)
		}
	case "properties", "additionalProperties":
		if name == "additionalProperties" && schema["patternProperties"] != nil {
			break
		}
		c.steps -= len(object)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			own, listed := properties[key]
			if listed && name == "properties" {
				r.add(c.check(own, object[key], depth), key)
			} else if !listed && name == "additionalProperties" {
				r.add(c.check(given, object[key], depth), key)
			}
		}
		return r
	case "prefixItems", "items":
		c.steps -= len(array)
		for i, item := range array {
			if i < len(prefix) && name == "prefixItems" {
				r.add(c.check(prefix[i], item, depth), strconv.Itoa(i))
			} else if i >= len(prefix) && name == "items" {
				r.add(c.check(given, item, depth), strconv.Itoa(i))
			}
		}
		return r
	}

	c.steps -= len(list)
	switch {
	case !isList:
	case name == "enum":
		return c.checkEnum(list, value)
	case name == "required":
		for _, item := range list {
			key, isKey := item.(string)
			_, has := object[key]
			r.add(require(has || !isKey || !isObject, "must have the member %.200q", key))
		}
		return r
	case name == "allOf" || name == "anyOf" || name == "oneOf":
		return c.checkCombination(name, list, value, depth)
	}
	return c.cannotCheck(name)
}

var typeNames = []any{"null", "boolean", "string", "number", "integer", "array", "object"}

func (c *checker) checkType(allowed []any, value any) result {
	c.steps -= len(allowed)
	if slices.ContainsFunc(allowed, func(name any) bool { return !slices.Contains(typeNames, name) }) {
		return c.cannotCheck("type")
	}
	actual := "null"
	switch value := value.(type) {
	case bool:
		actual = "boolean"
	case string:
		actual = "string"
	case []any:
		actual = "array"
	case map[string]any:
		actual = "object"
	case json.Number:
		actual = "number"
		n := exact(value)
		if n == nil {
			return c.cannotCheck("a huge number")
		}
		if n.IsInt() && slices.Contains(allowed, "integer") {
			actual = "integer"
		}
	}
	if slices.Contains(allowed, any(actual)) {
		return result{}
	}
	return result{problem: "must be of type " + strings.ReplaceAll(strings.Trim(fmt.Sprint(allowed), "[]"), " ", " or ")}
}

func (c *checker) checkEnum(allowed []any, value any) result {
	written := canonical(value)
	c.steps -= len(written)
	for _, item := range allowed {
		if text, isString := item.(string); isString && value == any(text) {
			return result{}
		} else if !isString {
			other := canonical(item)
			c.steps -= len(other)
			if other == written {
				return result{}
			}
		}
	}
	return result{problem: "must be one of " + excerpt(allowed[:min(len(allowed), 50)])}
}

// checkBound compares a number, a length or a count of items with a limit.
func (c *checker) checkBound(name string, given, value any) result {
	literal, _ := given.(json.Number)
	limit := exact(literal)
	number, isNumber := value.(json.Number)
	text, isString := value.(string)
	array, isArray := value.([]any)
	var size *big.Rat
	switch {
	case limit == nil:
		return c.cannotCheck(name)
	case isNumber && strings.HasSuffix(name, "imum"):
		size = exact(number)
	case isString && strings.HasSuffix(name, "Length"):
		c.steps -= len(text)
		size = big.NewRat(int64(utf8.RuneCountInString(text)), 1)
	case isArray && strings.HasSuffix(name, "Items"):
		size = big.NewRat(int64(len(array)), 1)
	default:
		return result{}
	}
	if size == nil {
		return c.cannotCheck("a huge number")
	}
	order := size.Cmp(limit)
	if strings.Contains(strings.ToLower(name), "max") {
		order = -order
	}
	within := order > 0 || order == 0 && !strings.HasPrefix(name, "exclusive")
	return require(within, "must obey %s %s", name, literal)
}

func (c *checker) checkPattern(given, value any) result {
	source, isSource := given.(string)
	text, isString := value.(string)
	if _, compiled := c.patterns[source]; !compiled {
		c.patterns[source], _ = regexp.Compile(source) // Go's has no look-ahead or back-reference.
	}
	c.steps -= (1 + len(text)) * (1 + len(source)/16)
	if !isSource || c.patterns[source] == nil || c.steps < 0 {
		return c.cannotCheck("pattern")
	}
	return require(!isString || c.patterns[source].MatchString(text), "must match the pattern %.200s", source)
}

func (c *checker) checkCombination(name string, schemas []any, value any, depth int) result {
	var nearest result // The mismatch that got furthest into the value.
	var fit, unsure int
	for _, schema := range schemas {
		switch r := c.check(schema, value, depth); {
		case r.problem != "" && (nearest.problem == "" || len(r.path) > len(nearest.path)):
			nearest = r
		case r.problem != "":
		case r.unsure:
			unsure++
		default:
			fit++
		}
	}
	switch {
	case name == "allOf" && nearest.problem != "", fit+unsure == 0:
		return nearest
	case name == "oneOf" && fit > 1:
		return result{problem: "must fit only one schema of its oneOf"}
	case name == "anyOf" && fit > 0:
		return result{}
	}
	return result{unsure: unsure > 0}
}

// resolve follows a JSON Pointer within the schema, or returns nil if it cannot.
func (c *checker) resolve(given any) any {
	ref, _ := given.(string)
	c.steps -= len(ref) / 16
	pointer, err := url.PathUnescape(ref)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		return nil
	}
	target := c.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		object, _ := target.(map[string]any)
		array, _ := target.([]any)
		target = object[step]
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(array) {
			target = array[i]
		}
		if inner, _ := target.(map[string]any); inner["$id"] != nil {
			return nil
		}
	}
	return target
}
