package outline_test

import (
	"fmt"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/outline"
	"thinking-agent-mcp/internal/rig"
)

func faults(name, oldText, newText string) []string {
	format := outline.Format{Syntax: outline.SyntaxOf(name, oldText)}
	if name == "t.csv" {
		format = outline.Format{Syntax: outline.CSV, Delimiter: ";"}
	}
	return outline.Compare(oldText, newText, format).Faults
}

func TestASoundTranslationHasTheSameShape(t *testing.T) {
	pages := strings.Split(rig.ReadFile(t, "testdata/translations.txt"), "==== page\n")[1:]
	rig.Equal(t, len(pages), 20)
	for i, page := range pages {
		t.Run(fmt.Sprint("page ", i+1), func(t *testing.T) {
			original, translation, _ := strings.Cut(page, "---- translation\n")
			rig.Equal(t, faults("a.md", original, translation), nil)
			rig.Mentions(t, faults("a.md", original, "以下是翻译：\n"+translation), "remark")
			rig.Mentions(t, faults("a.md", original, translation+"\n```\n"+translation+"```"), "written twice")
		})
	}
}

func TestWhatIsNoDamage(t *testing.T) {
	for name, tc := range map[string]struct{ file, old, new string }{
		"an anchor":                {"a.md", "[Fees](#fees), [more](b.md#top)", "[Kosten](#kosten), [mehr](b.md#oben)"},
		"a date":                   {"a.md", "We close on June 3.", "3. Juni ist zu."},
		"a sentence wrapped anew":  {"a.txt", "Put these in\nthe box:\n\nhay", "Das kommt in die Kiste:\n\nHeu"},
		"two lines become alike":   {"a.txt", "Hello there.\nHi there.", "Hallo.\nHallo."},
		"a refrain wrapped anew":   {"a.md", "Row the boat along.\n\nRow the boat along.", "Rudere das\nBoot.\n\nRudere das\nBoot."},
		"terse Chinese":            {"a.md", "Thank you very much for your patience.", "感谢耐心等待。"},
		"LaTeX":                    {"a.tex", `\textbf{Warning} about it`, `\textbf{Warnung} dazu`},
		"arguments in a new order": {"a.properties", "moved=%s took %d", "moved=%2$d von %1$s"},
		"more plural forms":        {"a.json", `"a": "{n, plural, one {box} other {{n} boxes}}"`, `"a": "{n, plural, one {pudło} few {{n} pudła} other {{n} pudeł}}"`},
		"fewer plural forms":       {"a.json", `"a": "{n, plural, one {a {what}} other {many {what}}}"`, `"a": "{n, plural, other {些{what}}}"`},
		"a locale's name":          {"en.yml", "en:\n  door: Door", "fr:\n  door: Porte"},
		"gettext":                  {"a.po", "msgid \"%d box\"\nmsgid_plural \"%d boxes\"\nmsgstr[0] \"\"\nmsgstr[1] \"\"", "msgid \"%d box\"\nmsgid_plural \"%d boxes\"\nmsgstr[0] \"%d箱\""},
		"comments added":           {"a.py", "def f(x):\n    return x", "# Usage:\ndef f(x):\n    \"\"\"Gives x\n    back.\"\"\"\n    return x"},
		"comments wrapped anew":    {"a.go", "// One\n// two.\n/* Three\nfour. */\nvar x int", "// 一二。\n/* 三四。 */\nvar x int"},
		"a cell with a delimiter":  {"t.csv", "1;red or blue", `1;"rot; blau"`},
	} {
		t.Run(name, func(t *testing.T) { rig.Equal(t, faults(tc.file, tc.old, tc.new), nil) })
	}
}

func TestWhatCountsAsDamage(t *testing.T) {
	long := strings.Repeat("The ferry leaves at nine. ", 8)
	for want, tc := range map[string]struct{ file, old, new string }{
		"paragraphs: 1, where there were 2":           {"a.md", "a\n\nb", "a b"},
		"lines of code fences: 1, where there were 2": {"a.md", "```\na\n```\nb", "```\na\n\nc"},
		"headings: 0, where there were 1":             {"a.md", "# a\n\nb", "b"},
		"list items: 2, where there were 3":           {"a.md", "1. a\n2. b\n3. c", "1. a\n3. c"},
		"lines such as ---: 1, where there were 2":    {"a.md", "---\na: b\n---\n\nc", "---\na: b\n\nc"},
		"a placeholder is missing: [^1]":              {"a.md", "a[^1]\n\n[^1]: b", "a\n\n[^1]: b"},
		"table rows: 1, where there were 2":           {"a.md", "| a |\n| b |", "| a |"},
		"a link is missing: b.md":                     {"a.md", "[a](b.md) [c](b.md)", "[x](b.md) y"},
		"a link is missing: img/a.png":                {"a.md", "[a]: img/a.png", "[a]: bild/a.png"},
		"a link is missing: x.html":                   {"a.html", `<a href="x.html">a</a>`, `<a>b</a>`},
		"a placeholder is missing: {{ user }}":        {"a.md", "{{ user }} %1$s %(n)d {0}", "x %1$s %(n)d {0}"},
		"the worker declined":                         {"a.md", "a", "I'm sorry, I can't help with that."},
		"became 0.11 times as long":                   {"a.md", long, "抱歉，我不能这样做。"},
		"became 6 times as long":                      {"a.md", long, strings.Repeat(long, 6)},
		"“The ferry":                                  {"a.md", "One.\n\n" + long + "\n\n" + long, "Eins.\n\nDie Fähre\n\n" + long},
		"a timing is missing: 00:01 --> 00:02":        {"a.srt", "00:01 --> 00:02\na", "00:01 --> 00:03\na"},
		"lines: 2, where there were 3":                {"talk.txt", "Ann: Hi\nBo: Hello\nAnn: Bye", "Ann: Hallo\nAnn: Tschüss"},
		"lines: 1, where there were 2":                {"a.py", "x = 1\ny = 2", "# One.\n# Really.\nx = 1"},
		"a line has grown":                            {"a.js", strings.Repeat("f();\n", 99), strings.Repeat("g();\n", 99) + long + long},
		"comments: 0, where there were 1":             {"a.go", "// One.\nvar x int", "var x int"},
		"remark: “Here it is:”":                       {"en.yml", "en:\n  a: b", "Here it is:\nde:\n  a: c"},
		"remark: “Commented:”":                        {"a.py", "def f():\n    if x:\n        y()", "Commented:\ndef f():\n    # Why.\n    if x:\n        y()"},
		"a key is missing: door":                      {"en.yml", "en:\n  door: Door", "de:\n  tuer: Tür"},
		"a placeholder is missing: {name}":            {"a.po", "msgid \"Hi {name}\"\nmsgstr \"\"", "msgid \"Hi {name}\"\nmsgstr \"Hallo\""},
		"entries: 1, where there were 2":              {"a.po", "msgid \"a\"\nmsgstr \"\"\n\nmsgid \"b\"\nmsgstr \"\"", "msgid \"a\"\nmsgstr \"x\""},
		"table rows: 2, where there were 3":           {"t.csv", "a\n\"b\nc\"\nd", "a\n\"b c\""},
		"row 1 has 3 cells, where there were 2":       {"t.csv", "1;red or blue", "1;rot; blau"},
		"a key is missing: save":                      {"a.json", `"save": "Save",`, `"speichern": "Speichern",`},
		"commas":                                      {"a.json", `"a": "b",`, `"a": "c"`},
		"quotes":                                      {"a.json", `"a": "say \"b\""`, `"a": "sag "b""`},
		"a key is missing: a":                         {"a.jsonl", "{\"a\":1}\n{\"a\":2}", `{"a":1}`},
	} {
		t.Run(want, func(t *testing.T) { rig.Mentions(t, faults(tc.file, tc.old, tc.new), want) })
	}
}
