package rig

// Workers for maps, whose verdicts follow from the text alone.

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/wire"
)

// A Line is one record of a map's piece, with all its lines.
type Line struct {
	N    int
	Text string
}

// Lines returns the numbered records that the worker is shown.
func (x *Exchange) Lines() (lines []Line) {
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
func (x *Exchange) Piece() string {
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

func Finder(x *Exchange) string {
	var found []string
	for _, line := range x.Lines() {
		if Kind(line.Text) == "sharp" {
			found = append(found, fmt.Sprint(line.N))
		}
	}
	return cmp.Or(strings.Join(found, ", "), "NONE")
}

func Labeller(x *Exchange) (reply string) {
	for _, line := range x.Lines() {
		reply += fmt.Sprintf("%d: %s\n", line.N, Kind(line.Text))
	}
	return reply
}

// Clerk gives each record its kind as a label, and its first word as the field "first".
func Clerk(x *Exchange) string {
	verdicts := map[int]Args{}
	for _, line := range x.Lines() {
		verdicts[line.N] = Args{"first": append(strings.Fields(line.Text), "")[0], "label": Kind(line.Text)}
	}
	return string(wire.Encode(verdicts))
}

func Shouter(x *Exchange) string { return strings.ReplaceAll(x.Piece(), "hay", "HAY") }

// Token sends text as one token, with its probability.
func (x *Exchange) Token(text string, chance float64) {
	odds := Args{"content": []Args{{"token": text, "logprob": max(math.Log(chance), -9999)}}}
	x.Raw(fmt.Sprintf("data: %s\n\n", wire.Encode(Args{"choices": []Args{{"delta": Args{"content": text}, "logprobs": odds}}})))
}

// Doubter gives each record a label, whose probability is spread over two tokens.
func Doubter(judge func(text string) (label string, chance float64)) Script {
	return func(x *Exchange) {
		before := "{"
		for _, line := range x.Lines() {
			label, chance := judge(line.Text)
			x.Token(fmt.Sprintf(`%s"%d": "`, before, line.N), 1)
			x.Token(label[:1], math.Sqrt(chance))
			x.Token(label[1:], math.Sqrt(chance))
			before = `",`
		}
		x.Token(`"}`, 0.5)
		x.End("stop")
	}
}
