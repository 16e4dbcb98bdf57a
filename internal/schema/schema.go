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

// A rule is one keyword of a schema, ready to judge a decoded value.
type rule func(value any) verdict

// A verdict's zero value says that the value fits.
type verdict struct {
	wrong  string   // What is wrong, if something surely is.
	path   []string // Where, from the inside out.
	unsure bool     // Something could not be checked.
}

const (
	maxNesting = 64   // Of a schema as it is written.
	maxDepth   = 2000 // Of a check, which $ref can send round in circles.
)

// A checker is one schema, compiled for the values of one text.
type checker struct {
	root      any
	refs      map[string]rule // Compiled when first used.
	unchecked map[string]bool
	depth     int
	steps     int // That are left. A few $refs can ask for exponentially many.
}

func (c *checker) cannotCheck(what string) verdict {
	c.unchecked[what] = true
	return verdict{unsure: true}
}

func misfit(format string, args ...any) verdict { return verdict{wrong: fmt.Sprintf(format, args...)} }

func require(ok bool, format string, args ...any) verdict {
	if ok {
		return verdict{}
	}
	return misfit(format, args...)
}

// and adds the verdict on a part of a value, which is at place.
func (v *verdict) and(part verdict, place ...string) {
	v.wrong = part.wrong
	v.path = append(part.path, place...)
	v.unsure = v.unsure || part.unsure
}

// compile returns the rule that all of a schema's keywords make together.
func (c *checker) compile(schema any, nesting int) rule {
	keywords, isObject := schema.(map[string]any)
	if allowed, isBool := schema.(bool); isBool {
		return func(any) verdict { return require(allowed, "is not allowed") }
	}
	switch {
	case !isObject || nesting > maxNesting:
		return func(any) verdict { return c.cannotCheck("a part that is malformed or nested too deep") }
	case nesting > 0 && keywords["$id"] != nil: // It would change what each $ref inside it means.
		return func(any) verdict { return c.cannotCheck("$id") }
	}
	var rules []rule
	for _, name := range slices.Sorted(maps.Keys(keywords)) {
		r := c.keyword(name, keywords, nesting+1)
		if r == nil {
			r = func(any) verdict { return c.cannotCheck(name) }
		}
		rules = append(rules, r)
	}
	return func(value any) (v verdict) {
		c.steps -= 1 + len(rules)
		if c.steps < 0 || c.depth > maxDepth {
			return c.cannotCheck("all that the schema asks, which would take too long")
		}
		c.depth++
		defer func() { c.depth-- }()
		for _, r := range rules {
			v.and(r(value))
			if v.wrong != "" {
				break
			}
		}
		return v
	}
}

// keyword compiles one keyword, or returns nil if it is unknown or malformed.
func (c *checker) keyword(name string, schema map[string]any, nesting int) rule {
	given := schema[name]
	list, isList := given.([]any)
	switch name {
	case "$schema", "$id", "$comment", "$defs", "definitions",
		"title", "description", "default", "examples", "deprecated", "nullable":
		return func(any) verdict { return verdict{} }
	case "type":
		if !isList {
			list = []any{given}
		}
		return c.types(list, schema["nullable"] == true)
	case "const":
		return c.enum([]any{given})
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"minLength", "maxLength", "minItems", "maxItems":
		return c.bound(name, given)
	case "pattern":
		return c.pattern(given)
	case "$ref":
		return c.ref(given)
	case "properties":
		return c.properties(given, nesting)
	case "additionalProperties":
		if schema["patternProperties"] == nil {
			known, _ := schema["properties"].(map[string]any)
			each := c.compile(given, nesting)
			return c.members(func(name string) rule {
				if _, listed := known[name]; listed {
					return nil
				}
				return each
			})
		}
	case "items":
		prefix, _ := schema["prefixItems"].([]any)
		each := c.compile(given, nesting)
		return c.items(func(i int) rule {
			if i < len(prefix) {
				return nil
			}
			return each
		})
	}
	if !isList {
		return nil
	}
	switch name {
	case "enum":
		return c.enum(list)
	case "required":
		return c.required(list)
	case "prefixItems":
		prefix := c.compileEach(list, nesting)
		return c.items(func(i int) rule {
			if i >= len(prefix) {
				return nil
			}
			return prefix[i]
		})
	case "allOf", "anyOf", "oneOf":
		return c.combination(name, c.compileEach(list, nesting))
	}
	return nil
}

func (c *checker) compileEach(schemas []any, nesting int) (rules []rule) {
	for _, schema := range schemas {
		rules = append(rules, c.compile(schema, nesting))
	}
	return rules
}

func (c *checker) types(list []any, nullable bool) rule {
	allowed := map[string]bool{}
	for _, item := range list {
		name, _ := item.(string)
		if !slices.Contains([]string{"null", "boolean", "string", "number", "integer", "array", "object"}, name) {
			return nil
		}
		allowed[name] = true
	}
	wanted := strings.Join(slices.Sorted(maps.Keys(allowed)), " or ")
	return func(value any) verdict {
		var fits bool
		switch value := value.(type) {
		case nil:
			fits = allowed["null"] || nullable // As OpenAPI says it.
		case bool:
			fits = allowed["boolean"]
		case string:
			fits = allowed["string"]
		case []any:
			fits = allowed["array"]
		case map[string]any:
			fits = allowed["object"]
		case json.Number:
			n := exact(value)
			if n == nil && allowed["integer"] {
				return c.cannotCheck("an outsize number")
			}
			fits = allowed["number"] || allowed["integer"] && n.IsInt()
		}
		return require(fits, "must be of type %s", wanted)
	}
}

func (c *checker) enum(list []any) rule {
	allowed := map[string]bool{}
	for _, item := range list {
		allowed[canonical(item)] = true
	}
	wrong := "must be one of " + start(list)
	return func(value any) verdict {
		spelt := canonical(value)
		c.steps -= len(spelt)
		if allowed[spelt] {
			return verdict{}
		}
		return verdict{wrong: wrong}
	}
}

// bound compares a number, a length or a count of items with a limit.
func (c *checker) bound(name string, given any) rule {
	literal, _ := given.(json.Number)
	limit := exact(literal)
	if limit == nil {
		return nil
	}
	return func(value any) verdict {
		var size *big.Rat
		switch value := value.(type) {
		case json.Number:
			if !strings.HasSuffix(name, "imum") {
				return verdict{}
			}
			size = exact(value)
			if size == nil {
				return c.cannotCheck("an outsize number")
			}
		case string:
			if strings.HasSuffix(name, "Length") {
				c.steps -= len(value)
				size = big.NewRat(int64(utf8.RuneCountInString(value)), 1)
			}
		case []any:
			if strings.HasSuffix(name, "Items") {
				size = big.NewRat(int64(len(value)), 1)
			}
		}
		if size == nil {
			return verdict{}
		}
		order := size.Cmp(limit)
		if strings.Contains(strings.ToLower(name), "max") {
			order = -order
		}
		within := order > 0 || order == 0 && !strings.HasPrefix(name, "exclusive")
		return require(within, "must obey %s %s", name, literal)
	}
}

func (c *checker) pattern(given any) rule {
	source, isString := given.(string)
	pattern, err := regexp.Compile(source)
	if !isString || err != nil { // Go's has no look-ahead or back-reference.
		return nil
	}
	return func(value any) verdict {
		text, isText := value.(string)
		c.steps -= len(text) * (1 + len(source)/16)
		if c.steps < 0 {
			return c.cannotCheck("pattern")
		}
		return require(!isText || pattern.MatchString(text), "must match the pattern %.200s", source)
	}
}

func (c *checker) required(names []any) rule {
	return func(value any) verdict {
		object, isObject := value.(map[string]any)
		c.steps -= len(names)
		for _, item := range names {
			name, isName := item.(string)
			if _, has := object[name]; isObject && isName && !has {
				return misfit("must have the member %.200q", name)
			}
		}
		return verdict{}
	}
}

func (c *checker) properties(given any, nesting int) rule {
	schemas, isObject := given.(map[string]any)
	if !isObject {
		return nil
	}
	rules := map[string]rule{}
	for name, schema := range schemas {
		rules[name] = c.compile(schema, nesting)
	}
	return c.members(func(name string) rule { return rules[name] })
}

// members judges each member of an object by its rule, if it has one.
func (c *checker) members(ruleFor func(name string) rule) rule {
	return func(value any) (v verdict) {
		object, _ := value.(map[string]any)
		c.steps -= len(object)
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if r := ruleFor(name); r != nil {
				v.and(r(object[name]), name)
			}
			if v.wrong != "" {
				break
			}
		}
		return v
	}
}

// items judges each item of an array by its rule, if it has one.
func (c *checker) items(ruleFor func(i int) rule) rule {
	return func(value any) (v verdict) {
		array, _ := value.([]any)
		c.steps -= len(array)
		for i, item := range array {
			if r := ruleFor(i); r != nil {
				v.and(r(item), strconv.Itoa(i))
			}
			if v.wrong != "" {
				break
			}
		}
		return v
	}
}

func (c *checker) combination(name string, rules []rule) rule {
	return func(value any) verdict {
		var nearest verdict // The misfit that got furthest into the value.
		var fit, unsure int
		c.steps -= len(rules)
		for _, r := range rules {
			switch v := r(value); {
			case v.wrong != "" && (nearest.wrong == "" || len(v.path) > len(nearest.path)):
				nearest = v
			case v.wrong != "":
			case v.unsure:
				unsure++
			default:
				fit++
			}
		}
		switch {
		case name == "allOf" && nearest.wrong != "", fit+unsure == 0:
			return nearest
		case name == "oneOf" && fit > 1:
			return misfit("must fit only one schema of its oneOf")
		case name == "anyOf" && fit > 0:
			return verdict{}
		}
		return verdict{unsure: unsure > 0}
	}
}

// ref follows a JSON Pointer within the schema.
func (c *checker) ref(given any) rule {
	ref, _ := given.(string)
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
		if inner, _ := target.(map[string]any); target == nil || inner["$id"] != nil {
			return nil
		}
	}
	return func(value any) verdict {
		c.steps -= len(pointer) / 16
		if c.refs[pointer] == nil {
			c.refs[pointer] = c.compile(target, 0)
		}
		return c.refs[pointer](value)
	}
}
