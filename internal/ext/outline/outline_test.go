package outline_test

import (
	"fmt"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/outline"
	"thinking-agent-mcp/internal/rig"
)

func TestASoundTranslationHasTheSameShape(t *testing.T) {
	pages := strings.Split(rig.ReadFile(t, "testdata/translations.txt"), "==== page\n")[1:]
	rig.Equal(t, len(pages), 20)
	for i, page := range pages {
		t.Run(fmt.Sprint("page ", i+1), func(t *testing.T) {
			original, translation, _ := strings.Cut(page, "---- translation\n")
			rig.Equal(t, outline.Differences(original, translation, outline.Prose), nil)
			rig.True(t, outline.Differences(original, "Here is the translation:\n\n"+translation, outline.Prose) != nil)
		})
	}
}

func TestWhatCountsAsDamage(t *testing.T) {
	for want, tc := range map[string]struct {
		syntax   outline.Syntax
		old, new string
	}{
		"paragraphs: 1, where there were 2":           {outline.Prose, "a\n\nb", "a b"},
		"lines of code fences: 1, where there were 2": {outline.Prose, "```\na\n```\nb", "```\na\n\nc"},
		"headings: 0, where there were 1":             {outline.Prose, "# a\n\nb", "b"},
		"list items: 1, where there were 3":           {outline.Prose, "1. a\n2. b\n3. c", "1. a\n3. c"},
		"lines such as ---: 1, where there were 2":    {outline.Prose, "---\na: b\n---\n\nc", "---\na: b\n\nc"},
		"a placeholder is missing: [^1]":              {outline.Prose, "a[^1]\n\n[^1]: b", "a\n\n[^1]: b"},
		"table rows: 1, where there were 2":           {outline.Prose, "| a |\n| b |", "| a |"},
		"table rows: 2, where there were 3":           {outline.CSV, "a\n\"b\nc\"\nd", "a\n\"b c\""},
		"a timing is missing: 00:01 --> 00:02":        {outline.Prose, "00:01 --> 00:02\na", "00:01 --> 00:03\na"},
		"a link is missing: b.md":                     {outline.Prose, "[a](b.md) [c](b.md)", "[x](b.md) y"},
		"a link is new: bild/a.png":                   {outline.Prose, "[a]: img/a.png", "[a]: bild/a.png"},
		"a link is missing: x.html":                   {outline.Prose, `<a href="x.html">a</a>`, `<a>b</a>`},
		"a placeholder is missing: {{ user }}":        {outline.Prose, "{{ user }} %1$s %(n)d {0}", "x %1$s %(n)d {0}"},
		"a placeholder is new: %s":                    {outline.Prose, "a %s", "b %s %s"},
		"the worker declined":                         {outline.Prose, "a", "I'm sorry, I can't help with that."},
		"a key is missing: save":                      {outline.JSON, `"save": "Save",`, `"speichern": "Speichern",`},
		"commas":                                      {outline.JSON, `"a": "b",`, `"a": "c"`},
		"quotes":                                      {outline.JSON, `"a": "say \"b\""`, `"a": "sag "b""`},
	} {
		t.Run(want, func(t *testing.T) { rig.Mentions(t, outline.Differences(tc.old, tc.new, tc.syntax), want) })
	}
}
