package answer_test

import (
	"testing"

	"thinking-agent-mcp/internal/ext/answer"
	"thinking-agent-mcp/internal/rig"
)

func TestWhichAnswersAreTheSame(t *testing.T) {
	same := func(a, b string) bool {
		return answer.Key(answer.Find(a, false)) == answer.Key(answer.Find(b, false))
	}
	for _, other := range []string{
		"answer:x=5 KG.", "**Answer:** `x = 5 kg`", "## Final answer: **x = 5 kg**\n", "ANSWER：ｘ ＝ ５ kg。",
		"ANSWER: 6? No.\r\n> _ANSWER: x = 5 kg._\r\n", "So my ANSWER: x = 5 kg", "**ANSWER:**\nx = 5 kg\nThe answer: is above.",
	} {
		if !same("ANSWER: x = 5 kg", other) {
			t.Errorf("%q was counted apart", other)
		}
	}
	rig.True(t, same("ANSWER: 4,500", "ANSWER: 4500.00"))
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
			rig.Equal(t, answer.Find(text, false), want)
		})
	}
}

func TestTheLastLineOfACutTextDoesNotCount(t *testing.T) {
	for text, want := range map[string]string{"ANSWER: 12": "", "ANSWER: 12\nand": "12", "12\nand": ""} {
		t.Run(text, func(t *testing.T) {
			rig.Equal(t, answer.Find(text, true), want)
		})
	}
}
