package check_test

import (
	"fmt"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/edit/check"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/rig"
)

func faults(name, oldText, newText string) []string {
	format := check.FormatOf(name, oldText, nil)
	if name == "t.csv" {
		parsed, _ := records.Parse([]textfile.File{{Name: name, Text: "a;b\n"}}, records.Options{})
		format = check.Format{Syntax: check.CSV, Table: parsed.Sources[0].Table}
	}
	return check.Compare(oldText, newText, format).Faults
}

func TestASoundTranslationHasTheSameShape(t *testing.T) {
	pages := strings.Split(rig.ReadFile(t, "testdata/translations.txt"), "==== page\n")[1:]
	rig.Equal(t, len(pages), 20)
	for i, page := range pages {
		t.Run(fmt.Sprint("page ", i+1), func(t *testing.T) {
			original, translation, _ := strings.Cut(page, "---- translation\n")
			rig.Equal(t, faults("a.md", original, translation), nil)
			rig.Mentions(t, faults("a.md", original, "以下是翻译：\n"+translation), "remark")
			for _, spoiled := range []string{translation + "\n" + translation, original + "\n" + translation, translation + "\nI kept the names."} {
				rig.Mentions(t, faults("a.md", original, spoiled), "where there were")
			}
		})
	}
}

func TestWhatIsNoDamage(t *testing.T) {
	for name, tc := range map[string]struct{ file, old, new string }{
		"an anchor":                {"a.md", "[Fees](#fees), [more](b.md#top)", "[Kosten](#kosten), [mehr](b.md#oben)"},
		"a date":                   {"a.md", "We close on June 3.", "3. Juni ist zu."},
		"a sentence wrapped anew":  {"a.txt", "Put these, and whatever else you find, in\nthe box:\n\nhay", "Das kommt in die Kiste:\n\nHeu"},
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
		"plural forms in YAML":     {"a.yml", "n:\n  one: \"%{count} box\"\n  other: \"%{count} boxes\"", "n:\n  other: \"%{count} 箱\""},
		"quotes where needed":      {"a.yml", "a: Open it\nb: 'Close'\nc: [one, two]", "a: \"Achtung: auf\"\nb: 'Ferme l''app'\nc: [l'un, 'deux, trois']"},
		"a block wrapped anew":     {"a.yml", "a: |\n  Note: one\n  two\nb:\n  - x\n  - k: v", "a: |\n  eins zwei\nb:\n  - y\n  - k: w"},
		"TOML":                     {"a.toml", "[a] # Top\nb = \"x\"\nc = [\n  'y',\n]\nd = \"\"\"\nz = 1\n\"\"\"", "[a] # Oben\nb = \"l'x\"\nc = [\"u\"]\nd = \"\"\"\nw\n\"\"\""},
		"a continued value":        {"a.properties", "a = one \\\n  two\nb: x", "a = eins zwei\nb: y"},
		"a message wrapped anew":   {"a.po", "msgid \"\"\n\"a \"\n\"b\"\nmsgstr \"\"", "#, fuzzy\nmsgid \"a b\"\nmsgstr \"\\\"c\\\"\""},
		"a line added to code":     {"a.go", "f()\ng()", "f()\nh()\ng()"},
		"a cell with a delimiter":  {"t.csv", "1;red or blue", `1;"rot; blau"`},
	} {
		t.Run(name, func(t *testing.T) { rig.Equal(t, faults(tc.file, tc.old, tc.new), nil) })
	}
}

func TestWhatCountsAsDamage(t *testing.T) {
	long := strings.Repeat("The ferry leaves at nine. ", 8)
	for want, tc := range map[string]struct{ file, old, new string }{
		"paragraphs and numbered items: 1, where there were 2": {"a.md", "a\n\nb", "a b"},
		"lines of code fences: 1, where there were 2":          {"a.md", "```\na\n```\nb", "```\na\n\nc"},
		"headings: 0, where there were 1":                      {"a.md", "# a\n\nb", "b"},
		"list items: 2, where there were 3":                    {"a.md", "- a\n- b\n- c", "- a\n- c"},
		"lines such as ---: 1, where there were 2":             {"a.md", "---\na: b\n---\n\nc", "---\na: b\n\nc"},
		"a placeholder is missing: [^1]":                       {"a.md", "a[^1]\n\n[^1]: b", "a\n\n[^1]: b"},
		"table rows: 1, where there were 2":                    {"a.md", "| a |\n| b |", "| a |"},
		"a link is missing: b.md":                              {"a.md", "[a](b.md) [c](b.md)", "[x](b.md) y"},
		"a link is missing: img/a.png":                         {"a.md", "[a]: img/a.png", "[a]: bild/a.png"},
		"a link is missing: x.html":                            {"a.html", `<a href="x.html">a</a>`, `<a>b</a>`},
		"a placeholder is missing: {{ user }}":                 {"a.md", "{{ user }} %1$s %(n)d {0}", "x %1$s %(n)d {0}"},
		"the worker declined":                                  {"a.md", "a", "I'm sorry, I can't help with that."},
		"became 0.11 times as long":                            {"a.md", long, "抱歉，我不能这样做。"},
		"became 6 times as long":                               {"a.md", long, strings.Repeat(long, 6)},
		"“The ferry":                                           {"a.md", "One.\n\n" + long + "\n\n" + long, "Eins.\n\nDie Fähre\n\n" + long},
		"a timing has changed":                                 {"a.srt", "00:01 --> 00:02\na", "00:01 --> 00:03\na"},
		"lines: 1 fewer at “Ann: Hi”":                          {"talk.txt", "Ann: Hi\nBo: Hello\nAnn: Bye", "Ann: Hallo\nAnn: Tschüss"},
		"lines: 1 fewer at “y = 2”":                            {"a.py", "x = 1\ny = 2", "# One.\n# Really.\nx = 1"},
		"a line has grown":                                     {"a.js", strings.Repeat("f();\n", 99), strings.Repeat("g();\n", 99) + long + long},
		"comments: 0, where there were 1":                      {"a.go", "// One.\nvar x int", "var x int"},
		"remark: “Here it is:”":                                {"en.yml", "en:\n  a: b", "Here it is:\nde:\n  a: c"},
		"remark: “Commented:”":                                 {"a.py", "def f():\n    if x:\n        y()", "Commented:\ndef f():\n    # Why.\n    if x:\n        y()"},
		"“  door” became “  tuer”":                             {"en.yml", "en:\n  door: Door", "de:\n  tuer: Tür"},
		"a placeholder is missing: {name}":                     {"a.po", "msgid \"Hi {name}\"\nmsgstr \"\"", "msgid \"Hi {name}\"\nmsgstr \"Hallo\""},
		"a message is missing: “msgid b”":                      {"a.po", "msgid \"a\"\nmsgstr \"\"\n\nmsgid \"b\"\nmsgstr \"\"", "msgid \"a\"\nmsgstr \"x\""},
		"table rows: 2, where there were 3":                    {"t.csv", "1;a\n2;\"b\nc\"\n3;d", "1;a\n2;\"b c\""},
		"row 1 has 3 cells, where there were 2":                {"t.csv", "1;red or blue", "1;rot; blau"},
		"a key is missing: save":                               {"a.json", `"save": "Save",`, `"speichern": "Speichern",`},
		"“[General]” became":                                   {"a.ini", "[General]\nTitle=a", "[Allgemein]\nTitle=b"},
		"“  - name” became":                                    {"a.yml", "steps:\n  - name: a", "steps:\n  - nom: b"},
		"a key was added: “Note”":                              {"a.yml", "a: b", "a: c\n\nNote: I kept it."},
		"value of “a” is not quoted":                           {"a.yml", "a: 'Open'", "a: 'l'app'"},
		"value of “b” is not quoted":                           {"a.yml", "b: Final", "b: Achtung: es"},
		"value of “c” is not quoted":                           {"a.yml", "c: Hi %{name}", "c: %{name}, hallo"},
		"value of “d” is not quoted":                           {"a.toml", `d = "Open"`, `d = "Die "Datei""`},
		"text with a comment":                                  {"a.yml", "a: Number one", "a: Nummer #1"},
		"a list or a map of 3":                                 {"a.yml", "a: [Yes, No]", "a: [Ja, bitte, Nein]"},
		"an ellipsis stands":                                   {"a.md", "One.\n\nTwo.", "Eins.\n\n[... Rest unverändert ...]"},
		"lines of code: 1":                                     {"a.md", "```sh\nls\nrm a\n```", "```sh\nls\n```"},
		"has become empty":                                     {"a.srt", "1\n0:1 --> 0:2\nBye", "1\n0:1 --> 0:2"},
		"which gettext refuses":                                {"a.po", "msgid \"Hi\\n\"\nmsgstr \"\"", "msgid \"Hi\\n\"\nmsgstr \"Hallo\""},
		"value of “title” is not quoted":                       {"a.md", "---\ntitle: Start\n---\na", "---\ntitle: Start: los\n---\nb"},
		"no longer parses":                                     {"a.xml", "<a>Save and go</a>", "<a>Speichern & los</a>"},
		"missing: </b>":                                        {"a.html", "<b>this</b>", "<b>dies"},
		"missing: other {":                                     {"a.json", `"{n, plural, other {a}}"`, `"{n, plural, andere {b}}"`},
		"read as true or false":                                {"a.yml", "a: 'No'", "a: No"},
		"where it was true":                                    {"a.yml", "a: true", "a: wahr"},
		"value of “e” is not quoted":                           {"a.toml", "e = true", "e = wahr"},
		"a message has changed":                                {"a.po", "msgid \"a\"\nmsgstr \"\"", "msgid \"b\"\nmsgstr \"b\""},
		"as gettext demands":                                   {"a.po", "msgid \"a\"\nmsgstr \"\"", "msgid \"a\"\nmsgstr \"\"b\" c\""},
		"in another order":                                     {"a.properties", "a=%s has %zu", "a=%zu hat %s"},
		"missing: {n,plural":                                   {"a.json", `"{n, plural, other {a}}"`, `"{Zahl, Plural, other {b}}"`},
		"lines: 3, where there were 1":                         {"a.jsonl", `{"a":"b"}`, "{\n\"a\":\"c\"\n}"},
		"added at the end":                                     {"a.go", "f()", "g()\n\nI did as you asked."},
		"lines: 2 fewer at “b {”":                              {"a.go", "a {\n}\nb {\n}\nc {\nx\n}", "a {\ny\nz\n}\nc {\nx\n}"},
		"lines: 1 fewer at “一号商品”":                             {"a.txt", "一号商品\n二号商品", "Item one"},
		"old text beside the new":                              {"a.srt", "1\n0:1 --> 0:2\nThe ferry leaves at nine", "1\n0:1 --> 0:2\nThe ferry leaves at nine\nDie Fähre geht um neun"},
		"three different texts":                                {"a.md", "The ferry leaves at nine.\n\nThe train leaves at ten.\n\nThe bus leaves at noon.", strings.Repeat("I do not know that.\n\n", 3)},
		"a credential's mark":                                  {"a.md", "[a](http://a.b/#{{REDACTED_1}})", "[b](http://a.b/#c)"},
		"commas":                                               {"a.json", `"a": "b",`, `"a": "c"`},
		"quotes":                                               {"a.json", `"a": "say \"b\""`, `"a": "sag "b""`},
		"a key is missing: a":                                  {"a.jsonl", "{\"a\":1}\n{\"a\":2}", `{"a":1}`},
	} {
		t.Run(want, func(t *testing.T) { rig.Mentions(t, faults(tc.file, tc.old, tc.new), want) })
	}
}
