package settings

// The two formats of a settings file.

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

const (
	maxFile = 1 << 20
	bom     = "\ufeff"
)

func readFile(path string) (map[string]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, errors.New("it must be a regular file of at most 1 MiB")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	text := strings.TrimSpace(strings.TrimPrefix(string(data), bom))
	switch {
	case strings.Contains(text, "\x00"):
		return nil, errors.New("it looks like UTF-16; save it as UTF-8")
	case strings.HasPrefix(text, "{") || strings.EqualFold(filepath.Ext(path), ".json"):
		return parseJSON(text)
	}
	return parseDotenv(text), nil
}

func parseJSON(text string) (map[string]string, error) {
	var file struct{ APIKey, Model, BaseURL string }
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return nil, fmt.Errorf("it must be a JSON object with the strings apiKey, model and baseUrl, "+
			"and no comment or trailing comma (%w)", err)
	}
	family := Families[0]
	return map[string]string{
		family.Key():     file.APIKey,
		family.Model():   file.Model,
		family.BaseURL(): file.BaseURL,
	}, nil
}

// parseDotenv skips all that it does not understand, since the file is
// often another program's. Of two values for one name, the later wins.
func parseDotenv(text string) map[string]string {
	values := map[string]string{}
	for rest := strings.ReplaceAll(text, "\r", "\n"); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		i := strings.IndexAny(line, "=:")
		if i < 0 || isComment(line) {
			continue
		}
		name := strings.Trim(strings.ToUpper(line[:i]), bom+" \t")
		name = strings.TrimSpace(strings.TrimPrefix(name, "EXPORT"))
		value, closed := unquote(line[i+1:])
		if !closed {
			value, rest = readMultiline(value, rest)
		}
		if value != "" {
			values[name] = value
		}
	}
	return values
}

// unquote removes the quotes around a value, and the comment after it. It
// reports whether it found a closing quote.
func unquote(text string) (value string, closed bool) {
	for _, q := range [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}} {
		inner, quoted := strings.CutPrefix(strings.TrimSpace(text), q[0])
		for end := 0; quoted && end < len(inner); end++ {
			// A JSON value has quotes of its own: ours is the one that only a comment follows.
			if after, found := strings.CutPrefix(inner[end:], q[1]); found && (after == "" || isComment(after)) {
				if q[0] == `"` {
					return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(inner[:end]), true
				}
				return inner[:end], true
			}
			if q[0] == `"` && inner[end] == '\\' {
				end++
			}
		}
	}
	text, _, _ = strings.Cut(text, " #")
	text, _, _ = strings.Cut(text, "\t#")
	return strings.TrimSpace(text), false
}

// readMultiline finishes a quoted value of many lines, and returns the lines after it.
// A quote that is never closed must not swallow the settings below it, so the
// value goes on only if the next such quote ends its line.
func readMultiline(start, rest string) (value, after string) {
	if start == "" || !strings.Contains("\"'`", start[:1]) {
		return start, rest
	}
	quote := start[:1]
	if strings.Count(start, quote) > 1+strings.Count(start, `\"`) {
		return start, rest
	}
	for end := 0; end < len(rest); end++ {
		if rest[end] == '\\' && quote == `"` {
			end++
		} else if rest[end] == quote[0] {
			tail, after, _ := strings.Cut(rest[end+1:], "\n")
			if strings.TrimSpace(tail) != "" && !isComment(tail) || strings.Contains(tail, quote) {
				break
			}
			value, _ = unquote(start + "\n" + rest[:end+1])
			return value, after
		}
	}
	return start, rest
}

func isComment(text string) bool {
	return strings.HasPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), "#")
}
