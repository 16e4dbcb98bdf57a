package worktest

// Workers for maps, whose verdicts follow from the text alone.

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

// A Line is one record of a map's piece, with all its lines.
type Line struct {
	N    int
	Text string
}

// Shown returns the numbered records that the worker is shown.
func Shown(x *rig.Exchange) (lines []Line) {
	for line := range strings.SplitSeq(x.Prompt(), "\n") {
		number, text, _ := strings.Cut(line, "| ")
		n, err := strconv.Atoi(number)
		if err == nil {
			lines = append(lines, Line{n, text})
		} else if further, indented := strings.CutPrefix(line, "  "); indented && lines != nil {
			lines[len(lines)-1].Text += "\n" + further
		}
	}
	return lines
}

// Piece returns the text in the prompt's first fence.
func Piece(x *rig.Exchange) string {
	_, rest, _ := strings.Cut(x.Prompt(), ":\n`")
	fence, rest, _ := strings.Cut(rest, "\n")
	text, _, _ := strings.Cut(rest, "\n`"+fence+"\n")
	return text
}

var Kinds = []string{"sharp", "soft"}

// Kind is the right label for a text.
func Kind(text string) string {
	if strings.Contains(text, "needle") {
		return "sharp"
	}
	return "soft"
}

func Haystack(lines, every int) string {
	var text strings.Builder
	for n := 1; n <= lines; n++ {
		what := "only hay, and more hay"
		if n%every == 0 {
			what = "a needle"
		}
		fmt.Fprintf(&text, "entry %d is %s\n", n, what)
	}
	return text.String()
}

func Finder(x *rig.Exchange) string {
	var found []string
	for _, line := range Shown(x) {
		if Kind(line.Text) == "sharp" {
			found = append(found, fmt.Sprint(line.N))
		}
	}
	return cmp.Or(strings.Join(found, ", "), "NONE")
}

// Labeller gives each record its kind, in the JSON that a map asks for.
func Labeller(x *rig.Exchange) string {
	verdicts := map[int]rig.Args{}
	for _, line := range Shown(x) {
		verdicts[line.N] = rig.Args{"label": Kind(line.Text)}
	}
	return string(wire.Encode(verdicts))
}

// Worker is a model that counts its prompt honestly, at about four bytes a token, and is 99% sure if it is asked.
func Worker(reply func(*rig.Exchange) string) rig.Script {
	return func(x *rig.Exchange) {
		text := reply(x)
		if x.Body.Logprobs {
			Token(x, text, 0.99)
			text = ""
		}
		rig.Counted(text, "stop", len(x.Prompt())/40*10+5, 2)(x)
	}
}

// Clerk gives each record its kind as a label, and its first word as the field "first".
func Clerk(x *rig.Exchange) string {
	verdicts := map[int]rig.Args{}
	for _, line := range Shown(x) {
		verdicts[line.N] = rig.Args{"first": append(strings.Fields(line.Text), "")[0], "label": Kind(line.Text)}
	}
	return string(wire.Encode(verdicts))
}

func Shouter(x *rig.Exchange) string { return strings.ReplaceAll(Piece(x), "hay", "HAY") }

// Token sends text as one token, with its probability.
func Token(x *rig.Exchange, text string, chance float64) {
	logprobs := rig.Args{"content": []rig.Args{{"token": text, "logprob": max(math.Log(chance), -9999)}}}
	x.Raw(fmt.Sprintf("data: %s\n\n", wire.Encode(rig.Args{"choices": []rig.Args{{"delta": rig.Args{"content": text}, "logprobs": logprobs}}})))
}

// Doubter gives each record a label, whose probability is spread over two tokens.
func Doubter(judge func(text string) (label string, chance float64)) rig.Script {
	return func(x *rig.Exchange) {
		before := "{"
		for _, line := range Shown(x) {
			label, chance := judge(line.Text)
			Token(x, fmt.Sprintf(`%s"%d":{"label":"`, before, line.N), 1)
			Token(x, label[:1], math.Sqrt(chance))
			Token(x, label[1:], math.Sqrt(chance))
			before = `"},`
		}
		Token(x, `"}}`, 0.5)
		x.End("stop")
	}
}
