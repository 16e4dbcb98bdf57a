package edit_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

func TestAMemberIsSentAloneWithItsDecorators(t *testing.T) {
	const member = "        # Why.\n        @cached\n        def second(self):\n            a = 1\n\n            return needle"
	files := map[string]string{"a.py": "class Outer:\n    def first(self):\n        return 1\n\n" +
		"    class Inner:\n        size = 1\n\n" + member + "\n\n        def third(self):\n            return 3\n"}
	for _, record := range []string{"", `^\s+def `} {
		_, c, after := patchOf(t, worktest.Editor(blunt), files, rig.Args{"match": "needle", "record": record})
		rig.Equal(t, after["a.py"], blunt(files["a.py"]))
		rig.Equal(t, worktest.Piece(c.Requests()[0]), member)
		rig.Equal(t, strings.Contains(c.Requests()[0].Prompt(), "class Inner"), record == "")
	}
}

func TestWhereImportsGo(t *testing.T) {
	for name, tc := range map[string]struct{ line, above, added, below string }{
		"last.py":    {"import re", "import os\nfrom a import (\n    b,\n)\n", "import re\n", "\nneedle()\n"},
		"first.py":   {"import re", "#!/bin/python\n\"\"\"About\nimport this.\n\"\"\"\n\n", "import re\n\n", "# Of f.\nneedle()\n"},
		"covered.py": {"from a import c", "from a import b, c\n", "", "\nneedle()\n"},
		"renamed.py": {"from a import c", "from a import c as d\n", "from a import c\n", "\nneedle()\n"},
		"A.java":     {"import a.B;", "/*\n * Terms.\n */\npackage p;\r\n\r\n", "import a.B;\n\n", "class A { needle }\n"},
		"block.go":   {`import "os"`, "package p\n\nimport (\n\t\"io\"\n)\n", "import \"os\"\n", "\nvar needle int\n"},
		"has.go":     {`import "os"`, "package p\n\nimport (\n\t\"os\"\n)\n", "", "\nvar needle int\n"},
		"alias.go":   {`import "io"`, "package p\n\nimport (\n\tx \"io\"\n)\n", "import \"io\"\n", "\nvar needle int\n"},
		"type.ts":    {"import { E } from 'e'", "import type { E } from 'e'\n", "import { E } from 'e'\n", "\nneedle()\n"},
		"inline.ts":  {"import { E } from 'e'", "import { A, type E } from 'e'\n", "import { E } from 'e'\n", "\nneedle()\n"},
		"wrapped.ts": {"import x from 'x'", "import { a }\n  from 'a'\n", "import x from 'x'\n", "\nneedle()\n"},
		"types.ts":   {"import x from 'x'", "/// <reference types='a' />\n", "import x from 'x'\n\n", "needle()\n"},
		"quoted.py":  {"import re", "\"\"\"Use:\nimport re\n\"\"\"\nimport os\n", "import re\n", "\nneedle()\n"},
		"remark.py":  {"import re", "from a import (  # b)\n    b,\n)\n", "import re\n", "\nneedle()\n"},
		"future.py":  {"from __future__ import annotations", "# Terms.\n", "from __future__ import annotations\n", "import os\n\nneedle()\n"},
		"crlf.ts":    {"import x from 'x'", "import {\r\n  y,\r\n} from 'y'\r\n", "import x from 'x'\r\n", "\r\nneedle()\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{name: tc.above + tc.below, "other.txt": "hay\n"}
			_, _, after := patchOf(t, worktest.Editor(blunt), files, rig.Args{"match": "needle", "imports": []string{tc.line}})
			rig.Equal(t, after, map[string]string{name: tc.above + tc.added + blunt(tc.below), "other.txt": "hay\n"})
		})
	}
}

// randomMethod returns a method and a right edit of it, which puts a block of its lines under a new line or takes that away.
func randomMethod(rng *rand.Rand, n int, unit string) (before, after string) {
	head := fmt.Sprintf("%sdef m%d(self):\n", unit, n)
	var above, block, below string
	for i := range rng.IntN(3) {
		above += fmt.Sprintf("%[1]s%[1]sabove(%d, %d)\n", unit, n, i)
	}
	depth := 2
	for i := range 1 + rng.IntN(12) {
		block += fmt.Sprintf("%sneedle(%d, %d)\n", strings.Repeat(unit, depth), n, i)
		depth = 2 + rng.IntN(depth)
	}
	for i := range rng.IntN(3) {
		below += fmt.Sprintf("%[1]s%[1]sbelow(%d, %d)\n", unit, n, i)
	}
	nested := unit + unit + "with needle:\n"
	for line := range strings.Lines(block) {
		nested += unit + line
	}
	if rng.IntN(2) == 0 {
		return head + above + block + below, head + above + nested + below
	}
	return head + above + nested + below, head + above + block + below
}

func TestARightReplyIsNeverAltered(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 22))
		unit := []string{"\t", "  ", "    "}[rng.IntN(3)]
		old, want := "class A:\n", "class A:\n"
		var pairs []string
		for n := range 12 {
			before, after := randomMethod(rng, n, unit)
			old += "\n" + before
			want += "\n" + after
			pairs = append(pairs, strings.TrimSuffix(before, "\n"), strings.TrimSuffix(after, "\n"))
		}
		worker := worktest.Editor(strings.NewReplacer(pairs...).Replace)
		got, _, after := patchOf(t, worker, map[string]string{"a.py": old}, rig.Args{"match": "needle", "piece_size": 800 + rng.IntN(900)})
		rig.Equal(t, got.Missed, nil, got.Unsure)
		rig.Equal(t, after["a.py"], want, seed)
	}
}

func TestAResumedPatchHasTheLineEndingsOfToday(t *testing.T) {
	text := "a() {\n  needle\n}\n\nhay\n\nb() {\n  needle\n}\n"
	root := rig.Folder(t, "a.js", text)
	editor := worktest.Editor(blunt)
	var isDown atomic.Bool
	isDown.Store(true)
	script := func(x *rig.Exchange) {
		if isDown.Load() && strings.Contains(x.Prompt(), "b() {") {
			x.Status(400, "no")
			return
		}
		editor(x)
	}
	c := rig.Setup{Script: script, Args: []string{"-root", root}}.Start(t)
	call := rig.Args{"files": "a.js", "returns": "patch", "match": "needle"}
	rig.Equal(t, c.Call(call).Missed, []string{"a.js:7-9"})

	isDown.Store(false)
	text = strings.ReplaceAll(text, "\n", "\r\n")
	rig.Equal(t, os.WriteFile(filepath.Join(root, "a.js"), []byte(text), 0o600), nil)
	rig.Equal(t, worktest.Apply(t, c.OK(call).Content, map[string]string{"a.js": text})["a.js"], blunt(text))
}
