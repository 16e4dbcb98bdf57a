package main

// Tasks with exact answers: reading them, making them up, and marking a reply.

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/answer"
)

// A task's JSON goes into the keys of saved attempts, so what is not set must stay out of it.
type task struct {
	Question string   `json:"question"`
	Answer   string   `json:"answer"`
	Files    []string `json:"files,omitempty"`  // By the names under which the server finds them.
	Digest   string   `json:"digest,omitempty"` // Of their texts.
	Length   int      `json:"length,omitempty"` // Their lines, or the number of generated steps.
	Labels   []string `json:"labels,omitempty"` // For the arm map: every kind of line,
	Count    string   `json:"count,omitempty"`  // and the kind whose count is the answer.
	Steps    []string `json:"steps,omitempty"`  // For the arm chain: the question, a step at a time.

	texts []string
}

func (t *task) attach(name, text string) {
	t.Files, t.texts, t.Digest = append(t.Files, name), append(t.texts, text), digest(t.Digest, text)
	t.Length += strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
}

// prompt is the question after its files: their paths for a model that has the tools, and otherwise their text.
func (t task) prompt(withTools bool) string {
	var text strings.Builder
	for i, name := range t.Files {
		if withTools {
			fmt.Fprintf(&text, "The file %q is on disk, where your tools can read it. Call one, and wait for its result before you answer.\n\n", name)
		} else {
			fmt.Fprintf(&text, "The file %q:\n\n%s\n\n", name, strings.TrimSuffix(t.texts[i], "\n"))
		}
	}
	return text.String() + t.Question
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
	var problems []error
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		if line = strings.TrimSpace(strings.TrimPrefix(line, bom)); line == "" {
			continue
		}
		t, err := parseTask(line, filepath.Dir(path), len(tasks)+1)
		if tasks = append(tasks, t); err != nil {
			problems = append(problems, fmt.Errorf("%s, line %d: %w", path, i+1, err))
		}
	}
	if len(problems) > 10 {
		problems = append(problems[:10], fmt.Errorf("and %d more lines", len(problems)-10))
	}
	if tasks == nil {
		return nil, fmt.Errorf(`%s has no tasks: write one {"question":…,"answer":…} a line`, path)
	}
	return tasks, errors.Join(problems...)
}

// parseTask reads the nth task, whose files are named from dir.
func parseTask(line, dir string, n int) (task, error) {
	var raw struct {
		Question, Count string
		Answer          json.RawMessage
		Files, Labels   []string
		Steps           []string
	}
	if !utf8.ValidString(line) {
		return task{}, errors.New("it is not UTF-8: save the file as UTF-8")
	}
	if err := json.Unmarshal([]byte(line), &raw); err != nil {
		return task{}, fmt.Errorf(`it must be one whole {"question":"…","answer":"…"} (%w)`, err)
	}
	var want string
	if json.Unmarshal(raw.Answer, &want) != nil && !strings.ContainsAny(string(raw.Answer), "[{") {
		want = string(raw.Answer) // A number, or true or false.
	}
	if i := strings.LastIndex(want, "####"); i >= 0 { // GSM8K shows its working first.
		want = want[i+len("####"):]
	}
	t := task{Question: strings.TrimSpace(raw.Question), Answer: strings.TrimSpace(want), Labels: raw.Labels, Count: raw.Count}
	if len(raw.Steps) > 0 {
		t.Steps = raw.Steps
		t.Question = cmp.Or(t.Question, strings.TrimSpace(strings.Join(raw.Steps, "\n")))
	}
	if t.Question == "" || t.Answer == "" {
		return t, errors.New(`it needs a "question", and an "answer" that is a string or a number`)
	}
	for _, path := range raw.Files {
		name := fmt.Sprintf("task-%d/%s", n, strings.TrimLeft(filepath.Base(path), "."))
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		data, err := os.ReadFile(path)
		switch {
		case err != nil:
			return t, fmt.Errorf(`its "files" are named from the folder of the tasks' file: %w`, err)
		case !utf8.Valid(data) || slices.Contains(data, 0):
			return t, fmt.Errorf("%s is not UTF-8: save it as UTF-8", path)
		case slices.Contains(t.Files, name):
			return t, fmt.Errorf("two of its files are called %s: rename one", filepath.Base(path))
		}
		t.attach(name, strings.TrimPrefix(string(data), bom))
	}
	return t, nil
}

// generateSums makes chains of easy arithmetic. No step can be skipped, so
// the working grows with length and can be made to outgrow any output limit.
func generateSums(n, length uint, seed uint64) (tasks []task) {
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
		tasks = append(tasks, task{Question: text.String() + " What is the result?", Answer: fmt.Sprint(value)})
	}
	return tasks
}

var number = regexp.MustCompile(`(?:\B-)?(?:\d{1,3}(?:,\d{3})+\b|\d*\.\d+|\d+)(?:\.\d+|/\d+)?`)

// statedAnswer finds the answer in a reply: what a vote would count or, without
// that, its last line. A reply that was cut has only the former.
func statedAnswer(text string, cut bool) string {
	if _, after, thought := strings.Cut(text, "</think>"); thought {
		text = after
	}
	if stated := answer.Find(text, cut).Answer; stated != "" || cut {
		return stated
	}
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// isRight compares a number with the last number stated, by value, and other
// answers as text, except for letter case, spaces, Markdown and a full stop.
func isRight(stated, want string) bool {
	value := func(text string) *big.Rat {
		r, _ := new(big.Rat).SetString(strings.ReplaceAll(text, ",", ""))
		return r
	}
	if number.FindString(want) == want && value(want) != nil {
		got := value(lastNumber(stated))
		return got != nil && got.Cmp(value(want)) == 0
	}
	tidy := func(text string) string {
		return strings.Join(strings.Fields(strings.TrimLeft(strings.TrimRight(text, "*_`\".。 "), "*_`\" ")), " ")
	}
	return strings.EqualFold(tidy(stated), tidy(want))
}

func lastNumber(text string) string {
	numbers := number.FindAllString(strings.NewReplacer("−", "-", "$", "").Replace(text), -1)
	if numbers == nil {
		return ""
	}
	return numbers[len(numbers)-1]
}
