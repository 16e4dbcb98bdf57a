package main

// The report: each arm's score, and which differences are more than noise.

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

// A price is for a million tokens, in any currency.
type price struct {
	In  float64 `json:"in"`
	Out float64 `json:"out"`
}

func priceFlag(to **price) func(string) error {
	return func(text string) error {
		first, second, _ := strings.Cut(text, ",")
		in, errIn := strconv.ParseFloat(strings.TrimSpace(first), 64)
		out, errOut := strconv.ParseFloat(strings.TrimSpace(second), 64)
		if errIn != nil || errOut != nil || !(in >= 0 && out >= 0 && in+out < 1e9) {
			return errors.New("give two prices, for input and output, such as 0.14,0.28")
		}
		*to = &price{in, out}
		return nil
	}
}

func (p price) of(t tokens) float64 { return (p.In*float64(t.In) + p.Out*float64(t.Out)) / 1e6 }

type report struct {
	Format          int           `json:"format"`
	Source          string        `json:"source"`
	Model           string        `json:"model"`
	WorkerModel     string        `json:"worker_model"`
	MaxTokens       uint          `json:"max_tokens,omitempty"`
	WorkerMaxTokens uint          `json:"worker_max_tokens,omitempty"`
	Samples         uint          `json:"samples"`
	Price           *price        `json:"price,omitempty"`
	WorkerPrice     *price        `json:"worker_price,omitempty"`
	Arms            []score       `json:"arms"`
	ByLength        []lengthScore `json:"by_length,omitempty"`
	Differences     []difference  `json:"differences"`
	Notes           []string      `json:"notes,omitempty"`
	Tasks           []task        `json:"tasks"`
	Attempts        []attempt     `json:"attempts"`
}

// A score is one arm's totals. Accuracy leaves failed requests out; tokens,
// cost and time do not.
type score struct {
	Arm       string     `json:"arm"`
	Right     int        `json:"right"`
	Wrong     int        `json:"wrong"`
	Failed    int        `json:"failed"`
	Accuracy  *float64   `json:"accuracy"` // From 0 to 1; null if nothing was answered.
	Interval  [2]float64 `json:"interval_95"`
	ToolCalls int        `json:"tool_calls"`
	Thinker   tokens     `json:"thinker_tokens"`
	Worker    tokens     `json:"worker_tokens"`
	Cost      *float64   `json:"cost,omitempty"`
	Seconds   float64    `json:"seconds"`
}

// A difference compares two arms on the tasks that both answered.
type difference struct {
	Arms        [2]string `json:"arms"`
	OnlyRight   [2]int    `json:"only_right"` // The tasks that each got right and the other wrong.
	P           float64   `json:"p"`
	WithinNoise bool      `json:"within_noise"`
}

func (c *compareCommand) newReport(l *lab, attempts []attempt) *report {
	r := &report{Format: formatVersion, Source: c.source, Model: l.thinker.model, WorkerModel: l.workerModel, MaxTokens: l.thinker.maxTokens,
		WorkerMaxTokens: c.workerMaxTokens, Samples: c.samples, Price: c.price, WorkerPrice: c.workerPrice, Tasks: c.tasks, Attempts: attempts}
	if missing := len(c.tasks)*len(c.arms) - len(attempts); missing > 0 {
		r.note("The run is unfinished: %d attempts are missing.", missing)
	}
	for i, arm := range c.arms {
		r.score(arm)
		for _, earlier := range c.arms[:i] {
			r.compare(arm, earlier)
		}
	}
	r.scoreByLength(c.arms)
	return r
}

func (r *report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *report) score(arm string) {
	s := score{Arm: arm}
	verdicts := map[string]int{}
	cut, full, unmetered, failedCalls := 0, 0, 0, 0
	var typed, read int
	for _, a := range r.Attempts {
		if a.Arm != arm {
			continue
		}
		verdicts[a.Verdict]++
		s.Thinker.add(a.Thinker)
		s.Worker.add(a.Worker)
		s.Seconds += a.Seconds
		for i, step := range a.Steps {
			s.ToolCalls += len(step.Calls)
			for _, call := range step.Calls {
				failedCalls += one(call.Failed)
				typed += len(call.Arguments)
				read += len(call.Result)
			}
			cut += one(i == len(a.Steps)-1 && step.Finish == "length")
		}
		full += one(a.overfilled())
		unmetered += one(a.Verdict != failed && !a.overfilled() && a.Thinker == tokens{} && a.Worker == tokens{})
	}
	s.Right, s.Wrong, s.Failed = verdicts[right], verdicts[wrong], verdicts[failed]
	if s.Interval = wilson(s.Right, s.Right+s.Wrong); s.Right+s.Wrong > 0 {
		accuracy := float64(s.Right) / float64(s.Right+s.Wrong)
		s.Accuracy = &accuracy
	}
	if r.Price != nil {
		cost := r.Price.of(s.Thinker) + r.WorkerPrice.of(s.Worker)
		s.Cost = &cost
	}
	r.Arms = append(r.Arms, s)

	if arm == "with-tool" && s.ToolCalls == 0 && s.Accuracy != nil {
		r.note("with-tool: the model never called a tool, so this arm says nothing of delegating.")
	}
	if arm == "chain" {
		r.note("chain: the caller typed %d bytes and read %d, while the worker wrote %d tokens.", typed, read, s.Worker.Out)
	}
	if failedCalls > 0 {
		r.note("%s: %d of %d tool calls returned an error.", arm, failedCalls, s.ToolCalls)
	}
	if cut > 0 {
		r.note("%s: the output limit cut %d of the answers.", arm, cut)
	}
	if full > 0 {
		r.note("%s: %d of the inputs did not fit the model's context, and count as wrong. A refused request has no tokens.", arm, full)
	}
	if unmetered > 0 {
		r.note("%s: the provider reported no tokens for %d of the attempts, so tokens and cost are too low.", arm, unmetered)
	}
}

func one(is bool) int {
	if is {
		return 1
	}
	return 0
}

func (r *report) compare(a, b string) {
	verdicts := map[string]map[int]string{a: {}, b: {}}
	for _, at := range r.Attempts {
		if of := verdicts[at.Arm]; of != nil {
			of[at.Task] = at.Verdict
		}
	}
	d := difference{Arms: [2]string{a, b}}
	for task, verdict := range verdicts[a] {
		d.OnlyRight[0] += one(verdict == right && verdicts[b][task] == wrong)
		d.OnlyRight[1] += one(verdict == wrong && verdicts[b][task] == right)
	}
	d.P = signTest(d.OnlyRight[0], d.OnlyRight[1])
	d.WithinNoise = d.P >= 0.05
	r.Differences = append(r.Differences, d)
}

// wilson is the 95% score interval, which holds up at small n and near 0 or 1.
func wilson(successes, trials int) [2]float64 {
	const z = 1.959964
	if trials == 0 {
		return [2]float64{0, 1}
	}
	k, n := float64(successes), float64(trials)
	middle, reach := (k+z*z/2)/(n+z*z), z*math.Sqrt(k*(n-k)/n+z*z/4)/(n+z*z)
	return [2]float64{max(0, middle-reach), min(1, middle+reach)}
}

// signTest is the chance that a+b fair coins split at least as unevenly as a
// to b. On the tasks where two arms disagree, this is McNemar's exact test.
func signTest(a, b int) float64 {
	n, tail := a+b, 0.0
	logChance := -float64(n) * math.Ln2
	for k := range min(a, b) + 1 {
		tail += math.Exp(logChance)
		logChance += math.Log(float64(n-k) / float64(k+1))
	}
	return min(1, 2*tail)
}

func (d difference) String() string {
	verdict := "within noise"
	if !d.WithinNoise {
		verdict = d.Arms[one(d.OnlyRight[1] > d.OnlyRight[0])] + " is better"
	}
	return fmt.Sprintf("%s against %s: %s (won %d tasks, lost %d; p = %.2g)", d.Arms[0], d.Arms[1], verdict, d.OnlyRight[0], d.OnlyRight[1], d.P)
}

// Heading says what was run.
func (r *report) Heading() string {
	model := func(name string, limit uint) string {
		if limit > 0 {
			return fmt.Sprintf("%s, capped at %d tokens", name, limit)
		}
		return name
	}
	return fmt.Sprintf("Tasks: %d (%s). Thinking model: %s. Worker: %s.", len(r.Tasks), r.Source, model(r.Model, r.MaxTokens), model(r.WorkerModel, r.WorkerMaxTokens))
}

// Rows is the table of scores, for the terminal and the page alike.
func (r *report) Rows() [][]string {
	rows := [][]string{{"arm", "accuracy", "95% interval", "right", "wrong", "failed", "calls", "thinker in/out", "worker in/out", "seconds"}}
	if r.Price != nil {
		rows[0] = append(rows[0], "cost")
	}
	for _, s := range r.Arms {
		accuracy, interval := "-", "-"
		if s.Accuracy != nil {
			accuracy, interval = fmt.Sprintf("%.0f%%", 100**s.Accuracy), fmt.Sprintf("%.0f–%.0f%%", 100*s.Interval[0], 100*s.Interval[1])
		}
		row := strings.Fields(fmt.Sprintf("%s %s %s %d %d %d %d %d/%d %d/%d %.1f", s.Arm, accuracy, interval, s.Right, s.Wrong, s.Failed,
			s.ToolCalls, s.Thinker.In, s.Thinker.Out, s.Worker.In, s.Worker.Out, s.Seconds))
		if s.Cost != nil {
			row = append(row, fmt.Sprintf("%.6f", *s.Cost))
		}
		rows = append(rows, row)
	}
	return rows
}

// Tables are the scores and, for tasks with files or generated steps, the same by their length.
func (r *report) Tables() [][][]string {
	if r.ByLength == nil {
		return [][][]string{r.Rows()}
	}
	return [][][]string{r.Rows(), r.lengthRows()}
}

func (r *report) table() string {
	var remarks []string
	for _, d := range r.Differences {
		remarks = append(remarks, d.String())
	}
	return printed(r.Heading(), r.Tables(), append(remarks, r.Notes...))
}

// printed lays a report out for the terminal.
func printed(heading string, tables [][][]string, remarks []string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s\n\n", heading)
	for _, rows := range tables {
		columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		for _, row := range rows {
			fmt.Fprintln(columns, strings.Join(row, "\t"))
		}
		columns.Flush()
		text.WriteString("\n")
	}
	for _, remark := range remarks {
		fmt.Fprintln(&text, remark)
	}
	return text.String()
}
