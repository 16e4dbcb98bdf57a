package check_test

import (
	"regexp"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/edit/check"
	"thinking-agent-mcp/internal/rig"
)

const function = "func load(name string) error {\n\topen(name)\n\tlock()\n\tread()\n\told(name)\n\treturn nil\n}"

func TestHowACopyIsGraded(t *testing.T) {
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(function) }
	for name, tc := range map[string]struct {
		copy  string
		grade check.Grade
		why   string
	}{
		"a change at the match":   {edited("old(", "fresh("), check.Sound, ""},
		"a line beside the match": {edited("\told(", "\tlog()\n\told("), check.Sound, ""},
		"a change elsewhere":      {edited("lock()", "unlock()"), check.Doubtful, "line 12 has no match, and is now “unlock()”"},
		"a line dropped":          {edited("\tlock()\n", ""), check.Doubtful, "line 12 has no match, and is gone"},
		"a line gained":           {edited("\tlock()\n", "\tlog()\n\tlock()\n"), check.Doubtful, "it has gained “log()”"},
		"a line shifted":          {edited("\tlock()", "\t\tlock()"), check.Doubtful, "the indentation has changed"},
		"shorter at the match":    {edited("\tlock()\n\tread()\n\told(name)\n", ""), check.Doubtful, "3 lines fewer from line 12"},
		"a sibling":               {function + "\n\n" + edited("load", "reload"), check.Doubtful, "it has gained"},
		"shorter elsewhere":       {edited("\topen(name)\n\tlock()\n\tread()\n", ""), check.Damaged, "3 lines fewer from line 11"},
		"old beside new":          {function + "\n\n" + edited("old(", "fresh("), check.Damaged, "beside the new"},
		"only the body":           {edited("func load(name string) error {\n", ""), check.Damaged, "its first line is lost"},
		"no last brace":           {strings.TrimSuffix(function, "}"), check.Damaged, "brackets"},
		"an open parenthesis":     {edited("old(name)", "fresh(old(name)"), check.Damaged, "brackets"},
		"a block round the end":   {edited("\told(name)\n\treturn nil", "\tif ok {\n\t\tfresh(name)\n\t\treturn nil\n\t}"), check.Sound, ""},
		"no indentation":          {edited("\t", ""), check.Damaged, "its indentation is lost"},
		"only the change":         {"fresh(name)", check.Damaged, "keeps none of its lines"},
		"nothing":                 {"", check.Damaged, "all of it is deleted"},
		"an import":               {"import \"os\"\n\n" + function, check.GainedImport, "import"},
		"a diff":                  {edited("\told(name)", "-\told(name)\n+\tfresh(name)"), check.NotCode, "it is a diff"},
		"a conflict":              {"<<<<<<< ours\n" + function, check.NotCode, "conflict"},
		"a broken character":      {edited("old", "\ufffd"), check.NotCode, "broken character"},
		"an elision":              {edited("lock()", "// ... as before"), check.NotCode, "a comment stands for"},
		"a remark":                {edited("open(name)\n\tlock()", "// The usual steps"), check.NotCode, "a comment stands for"},
	} {
		t.Run(name, func(t *testing.T) {
			grade, why := check.Code{Text: function, Line: 10, Match: regexp.MustCompile(`old\(`)}.Judge(tc.copy)
			rig.Equal(t, grade, tc.grade, why)
			rig.Mentions(t, why, tc.why)
		})
	}
}

func TestEvenAMatchMayLoseOnlyTwentyLines(t *testing.T) {
	for lost, want := range map[int]check.Grade{2: check.Sound, 20: check.Doubtful, 21: check.Damaged} {
		code := check.Code{Text: "f() {\n" + strings.Repeat("\told()\n", lost) + "}", Match: regexp.MustCompile("old")}
		grade, why := code.Judge("f() {\n}")
		rig.Equal(t, grade, want, why)
	}
}

func TestWhatParses(t *testing.T) {
	rig.True(t, check.FormatOf("a.xml", "", nil).Parses("<a><b/></a>"))
	rig.True(t, !check.FormatOf("a.xml", "", nil).Parses("<a><b></a>"))
	rig.True(t, check.FormatOf("a.json", "", nil).Parses(`{"a":1}`))
	rig.True(t, !check.FormatOf("a.json", "", nil).Parses(`{"a":1,}`))
}

func TestABracketInACommentNeedNotPair(t *testing.T) {
	grade, why := check.Code{Text: "/**\n * One (or two.\n */\nint n;"}.Judge("/**\n * One (or two).\n */\nint n;")
	rig.Equal(t, grade, check.Sound, why)
}
