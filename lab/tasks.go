package main

// Tasks with exact answers: reading them, making them up, and marking a reply.

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"
)

type task struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

// loadTasks reads one task a line, and names each line that is not one.
func loadTasks(path string) (tasks []task, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if strings.Contains(string(data), "\x00") {
		return nil, fmt.Errorf("%s looks like UTF-16: save it as UTF-8", path)
	}
	var faults []error
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		if line = strings.TrimSpace(strings.TrimPrefix(line, bom)); line == "" {
			continue
		}
		t, err := parseTask(line)
		if tasks = append(tasks, t); err != nil {
			faults = append(faults, fmt.Errorf("%s, line %d: %w", path, i+1, err))
		}
	}
	if len(faults) > 10 {
		faults = append(faults[:10], fmt.Errorf("and %d more lines", len(faults)-10))
	}
	if tasks == nil {
		return nil, fmt.Errorf(`%s has no tasks: write one {"question":…,"answer":…} a line`, path)
	}
	return tasks, errors.Join(faults...)
}

func parseTask(line string) (task, error) {
	var raw struct {
		Question string
		Answer   json.RawMessage
	}
	if !utf8.ValidString(line) {
		return task{}, errors.New("it is not UTF-8: save the file as UTF-8")
	}
	if err := json.Unmarshal([]byte(line), &raw); err != nil {
		return task{}, fmt.Errorf(`it must be one whole {"question":"…","answer":"…"} (%w)`, err)
	}
	var answer string
	if json.Unmarshal(raw.Answer, &answer) != nil && !strings.ContainsAny(string(raw.Answer), "[{") {
		answer = string(raw.Answer) // A number, or true or false.
	}
	if i := strings.LastIndex(answer, "####"); i >= 0 { // GSM8K shows its working first.
		answer = answer[i+len("####"):]
	}
	t := task{strings.TrimSpace(raw.Question), strings.TrimSpace(answer)}
	if t.Question == "" || t.Answer == "" {
		return t, errors.New(`it needs a "question", and an "answer" that is a string or a number`)
	}
	return t, nil
}

// generateTasks makes chains of easy arithmetic. No step can be skipped, so
// the working grows with length and can be made to outgrow any output limit.
func generateTasks(n, length uint, seed uint64) (tasks []task) {
	for i := range n {
		rng := rand.New(rand.NewPCG(seed, uint64(i)))
		value := 2 + rng.IntN(20)
		var text strings.Builder
		fmt.Fprintf(&text, "Start with %d.", value)
		for range length {
			by, factor := 2+rng.IntN(18), 2+rng.IntN(3)
			switch choice := rng.IntN(3); {
			case choice == 0 && value < 100:
				value *= factor
				fmt.Fprintf(&text, " Multiply by %d.", factor)
			case choice == 0 && value%factor == 0:
				value /= factor
				fmt.Fprintf(&text, " Divide by %d.", factor)
			case choice < 2 && value > by:
				value -= by
				fmt.Fprintf(&text, " Subtract %d.", by)
			default:
				value += by
				fmt.Fprintf(&text, " Add %d.", by)
			}
		}
		tasks = append(tasks, task{text.String() + " What is the result?", fmt.Sprint(value)})
	}
	return tasks
}

const answerRequest = "\n\nWork it out, then end with a line in this form:\nANSWER: <the final answer alone>"

var (
	answerLine = regexp.MustCompile(`(?i)\banswer[*_ ]*[:：][*_\s]*(.+)`)
	number     = regexp.MustCompile(`(?:\B-)?(?:\d{1,3}(?:,\d{3})+\b|\d*\.\d+|\d+)(?:\.\d+|/\d+)?`)
)

// statedAnswer finds the answer in a reply: its last ANSWER line or, without
// one, its last line. A reply that was cut has only its whole ANSWER lines.
func statedAnswer(text string, cut bool) string {
	if _, after, thought := strings.Cut(text, "</think>"); thought {
		text = after
	}
	if cut {
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	if lines := answerLine.FindAllStringSubmatch(text, -1); lines != nil {
		return strings.TrimSpace(lines[len(lines)-1][1])
	}
	if text = strings.TrimSpace(text); cut {
		return ""
	}
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// isRight compares a number with the last number stated, by value, and other
// answers as text, but for letter case, spaces, Markdown and a full stop.
func isRight(stated, want string) bool {
	value := func(text string) *big.Rat {
		r, _ := new(big.Rat).SetString(strings.ReplaceAll(text, ",", ""))
		return r
	}
	if number.FindString(want) == want && value(want) != nil {
		numbers := number.FindAllString(strings.NewReplacer("−", "-", "$", "").Replace(stated), -1)
		if numbers == nil {
			return false
		}
		got := value(numbers[len(numbers)-1])
		return got != nil && got.Cmp(value(want)) == 0
	}
	tidy := func(text string) string {
		return strings.Join(strings.Fields(strings.TrimLeft(strings.TrimRight(text, "*_`\".。 "), "*_`\" ")), " ")
	}
	return strings.EqualFold(tidy(stated), tidy(want))
}
