package answer_test

import (
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/answer"
	"thinking-agent-mcp/internal/rig"
)

func TestWhichAnswersAreTheSame(t *testing.T) {
	same := func(a, b string) bool {
		return answer.Key(answer.Find(a, false).Answer) == answer.Key(answer.Find(b, false).Answer)
	}
	for _, other := range []string{
		"answer:x=5 KG.", "**Answer:** `x = 5 kg`", "## Final answer: **x = 5 kg**\n", "ANSWER：ｘ ＝ ５ kg。",
		"ANSWER: 6? No.\r\n> _ANSWER: x = 5 kg._\r\n", "So my ANSWER: x = 5 kg", "**ANSWER:**\nx = 5 kg\n\nThe answer: is above.",
		"先相乘。\n\n**答案：** x = 5 kg", "So.\n\n### Final Answer\n\nx = 5 kg", "**Final Answer**\nx = 5 kg", "最终答案是：x = 5 kg",
	} {
		if !same("ANSWER: x = 5 kg", other) {
			t.Errorf("%q was counted apart", other)
		}
	}
	for _, pair := range [][2]string{{"4,500", "4500.00"}, {"$972", `\$972.00`}, {"-3/4", `$-\dfrac{3}{4}$`}} {
		rig.True(t, same("ANSWER: "+pair[0], "ANSWER: "+pair[1]), pair)
	}
	for _, form := range []string{
		"ANSWER: x = 3\ny = @", "ANSWER: The roots are:\n\n1 and @", "ANSWER:\n1. Postgres\n\n2. Redis @", `They are \boxed{@} and \boxed{9}.`,
		"ANSWER: Use this\n\n```\na\n\nb(@)\n```", "ANSWER:\n$$\na\n\n@\n$$", "ANSWER:\n## Plan\n\nDo @.", "ANSWER: ```\nanswer: 1\n\n@\n```",
	} {
		rig.True(t, !same(strings.ReplaceAll(form, "@", "1"), strings.ReplaceAll(form, "@", "2")), form)
	}
	for _, pair := range [][2]string{{"-1.5", "15"}, {".5", "5"}, {"2*3", "23"}, {"1 1/2", "11/2"}, {"C#", "C"}, {"a_b", "ab"}, {"3.10", "3.1"}, {"1,23", "123"}, {"2**3**2", "232"}} {
		if same("ANSWER: "+pair[0], "ANSWER: "+pair[1]) {
			t.Errorf("%q were counted together", pair)
		}
	}
}

func TestAnAnswerIsFoundUnchanged(t *testing.T) {
	for text, want := range map[string]string{
		"ANSWER: x**2 + y**2": "x**2 + y**2", "ANSWER: A*": "A*", "ANSWER: *p": "*p", "ANSWER: __init__": "__init__", "ANSWER: `*a*`": "*a*",
		"**ANSWER: 2*3**": "2*3", "* **Answer**: $a$ or $b$": "$a$ or $b$", "ANSWER: (1, 2)": "(1, 2)", "ANSWER: and so on...": "and so on...",
		"ANSWER:\n\\[\n\\frac{1}{2}\n\\]": `\frac{1}{2}`, "ANSWER:\n```go\na()\nb()\n```": "a()\nb()", `So $\boxed{\frac{1}{2}}$.`: `\frac{1}{2}`,
		`ANSWER: $\boxed{\text{(C)}}$`: "C", `ANSWER: \text{a} + \text{b}`: `\text{a} + \text{b}`,
		"623\n": "623", "**Paris**.": "Paris", "-1,000.5": "-1,000.5", "It is 623": "", "我不知道，请再问一次": "", "...": "",
	} {
		t.Run(text, func(t *testing.T) {
			rig.Equal(t, answer.Find(text, false).Answer, want)
		})
	}
}

func TestTheLastParagraphOfACutTextDoesNotCount(t *testing.T) {
	for text, want := range map[string]string{"ANSWER: 12": "", "ANSWER: 12\nand": "", "ANSWER: 12\n\nand": "12", "12\nand": ""} {
		t.Run(text, func(t *testing.T) {
			rig.Equal(t, answer.Find(text, true).Answer, want)
		})
	}
}

func TestAConclusionIsAllThatFollowsItsLabel(t *testing.T) {
	const card = "class Card:\n    question: str\n    answer: str"
	const quiz = "Question: 2+2?\nAnswer: 4\n\nQuestion: 3+3?\nAnswer: 6"
	for text, want := range map[string]string{
		"So.\nANSWER:\n```\n" + card + "\n```":   "```\n" + card + "\n```",
		"ANSWER: " + card:                        card,
		"ANSWER:\n" + quiz:                       quiz,
		"Final answer:\n" + quiz:                 quiz,
		"答案：\n问：你好吗？\n答：很好。":                     "问：你好吗？\n答：很好。",
		"ANSWER: 12 (not ANSWER: 15)":            "12 (not ANSWER: 15)",
		"ANSWER: 15\n\nCorrected answer: 12":     "12",
		"ANSWER:\n    return 1\n":                "    return 1",
		"ANSWER: 1\n```\nANSWER: 2\n```":         "1\n```\nANSWER: 2\n```",
		"No label.\n```\nanswer: 4\n```":         "",
		"ANSWER: <the final answer alone>":       "",
		"So.\n```\nANSWER: 972\n```":             "972",
		`$$\text{ANSWER: } 972$$`:                "972",
		"\\[\n\\boxed{\\text{ANSWER}: 972}\n\\]": "972",
		"$$\n1+1\n$$\nANSWER: $$2$$":             "$$2$$",
		"It is $x$ ANSWER: $5":                   "$5",
		"`ANSWER: 972`":                          "972",
		"**Final ANSWER: x**2**":                 "x**2",
		"ANSWER: 9\n\nI hope that helps.":        "9\n\nI hope that helps.",
	} {
		rig.Equal(t, answer.Find(text, false).Text, want, text)
	}
}

func TestEarlierAnswersThatDiffer(t *testing.T) {
	for text, want := range map[string][]string{
		"(a)\nANSWER: 12\n\n(b)\nANSWER: 30":                {"12"},
		"### Answer\n12\n\n### Answer\n30":                  {"12"},
		"**ANSWER: 30**\n\nLet me check.\n\n**ANSWER: 30**": nil,
		"### Final Answer\nIt comes to 30.\n\nANSWER: 30":   nil,
	} {
		rig.Equal(t, answer.Find(text, false).Earlier, want, text)
	}
}

func TestWhichAnswersSayThatAFactIsMissing(t *testing.T) {
	for stated, want := range map[string]bool{
		"**UNKNOWN**: no rate": true, "A = 5, B = UNKNOWN": true, "Unknown, the rate is missing": true, "未知，缺少税率": true,
		"UNKNOWN_HOST": false, "Status.UNKNOWN": false, "Unknown Pleasures": false, "未知数是 5": false,
	} {
		text := "ANSWER: " + stated
		rig.Equal(t, answer.Find(text, false).IsUnknown(text), want, stated)
	}
}
