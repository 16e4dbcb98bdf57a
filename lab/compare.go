package main

// The command compare: the same tasks through each arm.

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

var allArms = []string{"without-tool", "with-tool", "worker", "vote"}

type compareCommand struct {
	armList, out             string
	count, length, parallel  uint
	samples, workerMaxTokens uint
	seed                     uint64
	price, workerPrice       *price

	arms   []string
	tasks  []task
	source string // Where the tasks came from, in words.
}

// An attempt is one arm's try at one task.
type attempt struct {
	Format  int    `json:"format"`
	Key     string `json:"key"` // Stands for the task, the arm and the settings that bear on it.
	Task    int    `json:"task"`
	Arm     string `json:"arm"`
	Verdict string `json:"verdict"`
	Stated  string `json:"stated"` // The answer that was found in the reply.
	turn
}

const (
	right  = "right"
	wrong  = "wrong"
	failed = "failed" // A request failed, which says nothing of the model.
)

func (c *compareCommand) declare(flags *flag.FlagSet) {
	flags.StringVar(&c.armList, "arms", strings.Join(allArms, ","), "the `LIST` of arms to run")
	flags.StringVar(&c.out, "out", "", "the `DIR` for results and the report (default: one under results/ for these settings)")
	flags.UintVar(&c.count, "n", 0, "the number of tasks (default: 20 generated, or all of the file)")
	flags.UintVar(&c.length, "length", 12, "the steps in a generated task")
	flags.Uint64Var(&c.seed, "seed", 1, "the seed of the generated tasks")
	flags.UintVar(&c.samples, "samples", 9, "the most samples in the arm vote")
	flags.UintVar(&c.workerMaxTokens, "worker-max-tokens", 0, "max_tokens in the arms worker and vote (default: the server's)")
	flags.UintVar(&c.parallel, "parallel", 4, "the attempts to run at once")
	flags.Func("price", "the thinking model's price for a million tokens, as `IN,OUT`", priceFlag(&c.price))
	flags.Func("worker-price", "the worker's, as `IN,OUT` (default: -price, if it is the same model)", priceFlag(&c.workerPrice))
}

func (c *compareCommand) prepare(p process, words []string) (err error) {
	for arm := range strings.SplitSeq(strings.ToLower(c.armList), ",") {
		if arm = strings.TrimSpace(arm); !slices.Contains(allArms, arm) {
			return fmt.Errorf("-arms: there is no arm %q; choose from %s", arm, strings.Join(allArms, ","))
		} else if !slices.Contains(c.arms, arm) {
			c.arms = append(c.arms, arm)
		}
	}
	switch {
	case c.parallel < 1 || c.samples < 2 || c.samples > 32:
		return errors.New("-parallel must be 1 or more, and -samples from 2 to 32")
	case c.length < 1 || c.length > 10_000 || c.count > 100_000:
		return errors.New("-length must be from 1 to 10000, and -n at most 100000")
	case len(words) > 1:
		return errors.New("give one file of tasks, after the flags")
	case len(words) == 0:
		if c.count == 0 {
			c.count = 20
		}
		c.tasks, c.source = generateTasks(c.count, c.length, c.seed), fmt.Sprintf("generated, length %d, seed %d", c.length, c.seed)
		return nil
	}
	if c.tasks, err = loadTasks(p.path(words[0])); err != nil {
		return err
	}
	if int(c.count) > len(c.tasks) {
		return fmt.Errorf("-n is %d, but %s has only %d tasks", c.count, words[0], len(c.tasks))
	} else if c.count > 0 {
		c.tasks = c.tasks[:c.count]
	}
	c.source = filepath.Base(words[0])
	return nil
}

// key changes with all that could change an attempt, and with nothing else.
// Saved results are found by it, so what goes into it must never change.
func (c *compareCommand) key(l *lab, i int, arm string) string {
	facts := []any{i, c.tasks[i], arm}
	if arm == "without-tool" || arm == "with-tool" {
		facts = append(facts, l.thinker.model, l.thinker.maxTokens)
	}
	if arm != "without-tool" {
		facts = append(facts, l.workerModel)
	}
	if arm == "worker" || arm == "vote" {
		facts = append(facts, c.workerMaxTokens)
	}
	if arm == "vote" {
		facts = append(facts, c.samples)
	}
	return digest(facts...)
}

func digest(facts ...any) string {
	data, _ := json.Marshal(facts)
	return fmt.Sprintf("%.12x", sha256.Sum256(data))
}

func (c *compareCommand) run(l *lab) error {
	if c.workerPrice == nil && l.thinker.model == l.workerModel {
		c.workerPrice = c.price
	}
	if (c.price == nil) != (c.workerPrice == nil) {
		return errors.New("give both -price and -worker-price, or the costs would not be comparable")
	}
	if c.out == "" {
		c.out = filepath.Join("results", "compare-"+digest(c.source, l.thinker.model, l.thinker.maxTokens, l.workerModel, c.workerMaxTokens, c.samples)[:8])
	}
	book, err := openLedger(l, filepath.Join(c.out, "attempts.jsonl"))
	if err != nil {
		return err
	}
	defer book.file.Close()

	var all []attempt
	var todo []*attempt
	for i := range c.tasks {
		for _, arm := range c.arms {
			all = append(all, attempt{Format: formatVersion, Key: c.key(l, i, arm), Task: i + 1, Arm: arm})
		}
	}
	for i, a := range all {
		if saved, ok := book.saved[a.Key]; ok && saved.Verdict != failed {
			all[i] = saved
		} else {
			todo = append(todo, &all[i])
		}
	}
	fmt.Fprintf(l.stderr, "%d attempts to make, and %d saved in %s\n", len(todo), len(all)-len(todo), c.out)
	stopped := c.attemptAll(l, todo, book)

	r := c.newReport(l, slices.DeleteFunc(all, func(a attempt) bool { return a.Verdict == "" }))
	fmt.Fprint(l.stdout, printable(l.blank(r.table())))
	if err := errors.Join(l.saveJSON(filepath.Join(c.out, "report.json"), r), r.savePage(l, filepath.Join(c.out, "report.html"))); err != nil {
		return err
	}
	fmt.Fprintf(l.stdout, "\nSaved as %s and report.json\n", filepath.Join(c.out, "report.html"))
	if stopped == nil && !slices.ContainsFunc(r.Attempts, func(a attempt) bool { return a.Verdict != failed }) {
		return errors.New("every attempt failed; the lines above say why")
	}
	return stopped
}

// attemptAll fills in each of todo, and saves it the moment that it is done.
func (c *compareCommand) attemptAll(l *lab, todo []*attempt, book *ledger) error {
	ctx, stop := l.interruptible()
	defer stop()
	queue, finished := make(chan *attempt, len(todo)), make(chan *attempt)
	for _, a := range todo {
		queue <- a
	}
	close(queue)
	var running sync.WaitGroup
	for range min(int(c.parallel), len(todo)) {
		running.Go(func() {
			for a := range queue {
				if ctx.Err() != nil {
					return
				}
				if tried := c.try(ctx, l, *a); tried.Verdict != failed || ctx.Err() == nil {
					*a = tried
					finished <- a
				}
			}
		})
	}
	go func() { running.Wait(); close(finished) }()

	var unsaved error
	began, done := time.Now(), 0
	for a := range finished {
		if err := book.add(*a); err != nil {
			unsaved = fmt.Errorf("stopped, as results cannot be saved: %w", err)
			stop()
		}
		done++
		left := time.Since(began) / time.Duration(done) * time.Duration(len(todo)-done)
		line := fmt.Sprintf("%d of %d, about %v left: task %d, %s, %s %s", done, len(todo), left.Round(time.Second), a.Task, a.Arm, a.Verdict, a.Error)
		fmt.Fprintln(l.stderr, printable(l.blank(strings.TrimSpace(line))))
	}
	if unsaved == nil && done < len(todo) {
		return fmt.Errorf("interrupted with %d attempts to go; the same command resumes", len(todo)-done)
	}
	return unsaved
}

func (c *compareCommand) try(ctx context.Context, l *lab, a attempt) attempt {
	t := c.tasks[a.Task-1]
	if a.Arm == "worker" || a.Arm == "vote" {
		a.turn, a.Stated = c.askWorker(ctx, l, t.Question, a.Arm == "vote")
	} else {
		a.turn = l.newConversation(a.Arm == "with-tool").take(ctx, t.Question+answerRequest, observer{})
		last := a.Steps[len(a.Steps)-1]
		a.Stated = statedAnswer(last.Text, last.Finish == "length" || last.Finish == "tool_round_limit")
	}
	switch {
	case a.Error != "":
		a.Verdict = failed
	case isRight(a.Stated, t.Answer):
		a.Verdict = right
	default:
		a.Verdict = wrong
	}
	return a
}

// askWorker makes one chat_agent call, with no thinking model.
func (c *compareCommand) askWorker(ctx context.Context, l *lab, question string, vote bool) (t turn, stated string) {
	arguments := members{"input_text": question + answerRequest, "stop": []string{}}
	if vote {
		arguments["input_text"], arguments["samples"] = question, c.samples // The server asks for the ANSWER line.
	}
	if c.workerMaxTokens > 0 {
		arguments["max_tokens"] = c.workerMaxTokens
	}
	text, _ := json.Marshal(arguments)
	began := time.Now()
	made := l.callTool(ctx, function{"chat_agent", string(text)}, 1, observer{})
	r := made.parsed()
	t = turn{Question: question, Steps: []step{{Text: r.Content, Finish: r.Finish, Calls: []call{made}}},
		Seconds: time.Since(began).Round(time.Millisecond).Seconds(), Worker: r.Usage}

	// An empty answer, or a vote without votes, is the model's doing. To set it
	// aside as a failed request would flatter the arm.
	if made.Failed && !(r.Type == "api" && r.Action == "fix_input" && r.Status == 0) {
		if t.Error = r.Error; r.Error == "" {
			t.Error = made.Result
		}
	}
	if r.Vote.Answer != "" {
		return t, r.Vote.Answer
	}
	return t, statedAnswer(r.Content, r.Finish == "length")
}
