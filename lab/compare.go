package main

// The command compare: the same tasks through each arm.

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"thinking-agent-mcp/internal/console"
)

var families = map[string]func(n, length uint, seed uint64) []task{
	"sums": generateSums, "counting": generateCounting, "chains": generateChains,
}

type compareCommand struct {
	armList, out, family, lengths string
	count, parallel               uint
	samples, workerMaxTokens      uint
	seed                          uint64
	price, workerPrice            *price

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

func (c *compareCommand) declare(flags *flag.FlagSet) {
	flags.StringVar(&c.armList, "arms", "", "the `LIST` of arms to run, of "+strings.Join(allArms, ",")+" (default: all that suit the tasks, except brief)")
	flags.StringVar(&c.out, "out", "", "the `DIR` for results and the report (default: one under results/ for these settings)")
	flags.UintVar(&c.count, "n", 0, "the number of tasks (default: 20 generated of each length, or all of the file)")
	flags.StringVar(&c.family, "family", "sums", "the `KIND` of generated tasks: sums, counting or chains")
	flags.StringVar(&c.lengths, "length", "12", "the steps or lines of a generated task; a `LIST` makes tasks of each")
	flags.Uint64Var(&c.seed, "seed", 1, "the seed of the generated tasks")
	flags.UintVar(&c.samples, "samples", 9, "the most samples in the arm vote")
	flags.UintVar(&c.workerMaxTokens, "worker-max-tokens", 0, "max_tokens in the arms that have no thinking model (default: the server's)")
	flags.UintVar(&c.parallel, "parallel", 4, "the attempts to run at once")
	flags.Func("price", "the thinking model's price for a million tokens, as `IN,OUT`", priceFlag(&c.price))
	flags.Func("worker-price", "the worker's, as `IN,OUT` (default: -price, if it is the same model)", priceFlag(&c.workerPrice))
}

func (c *compareCommand) prepare(p process, words []string) (err error) {
	switch {
	case c.parallel < 1 || c.samples < 2 || c.samples > 32:
		err = errors.New("-parallel must be 1 or more, and -samples from 2 to 32")
	case len(words) > 1:
		err = errors.New("give one file of tasks, after the flags")
	case len(words) == 1:
		err = c.load(p, words[0])
	default:
		err = c.generate()
	}
	if err != nil {
		return err
	}
	return c.chooseArms()
}

func (c *compareCommand) load(p process, name string) (err error) {
	if c.tasks, err = loadTasks(p.path(name)); err != nil {
		return err
	}
	if int(c.count) > len(c.tasks) {
		return fmt.Errorf("-n is %d, but %s has only %d tasks", c.count, name, len(c.tasks))
	} else if c.count > 0 {
		c.tasks = c.tasks[:c.count]
	}
	c.source = filepath.Base(name)
	return nil
}

func (c *compareCommand) generate() error {
	generate := families[c.family]
	if generate == nil {
		return errors.New("-family must be sums, counting or chains")
	}
	c.count = cmp.Or(c.count, 20)
	for word := range strings.SplitSeq(c.lengths, ",") {
		length, err := strconv.ParseUint(strings.TrimSpace(word), 10, 32)
		if err != nil || length < 1 || length > 200_000 || c.count > 100_000 {
			return errors.New("each -length must be from 1 to 200000, and -n at most 100000")
		}
		c.tasks = append(c.tasks, generate(c.count, uint(length), c.seed)...)
	}
	if c.source = fmt.Sprintf("generated, length %s, seed %d", strings.ReplaceAll(c.lengths, ",", " and "), c.seed); c.family != "sums" {
		c.source = c.family + ", " + c.source
	}
	return nil
}

func (c *compareCommand) chooseArms() error {
	mappable := !slices.ContainsFunc(c.tasks, func(t task) bool { return t.Files == nil || !slices.Contains(t.Labels, t.Count) })
	stepwise := !slices.ContainsFunc(c.tasks, func(t task) bool { return t.Steps == nil })
	if c.armList == "" {
		c.arms = slices.DeleteFunc(slices.Clone(allArms), func(arm string) bool {
			return arm == "map" && !mappable || arm == "chain" && !stepwise || arm == "brief"
		})
		return nil
	}
	for arm := range strings.SplitSeq(strings.ToLower(c.armList), ",") {
		switch arm = strings.TrimSpace(arm); {
		case !slices.Contains(allArms, arm):
			return fmt.Errorf("-arms: there is no arm %q; choose from %s", arm, strings.Join(allArms, ","))
		case arm == "map" && !mappable:
			return errors.New(`the arm map needs -family counting, or tasks that each have "files", "labels", and one of those as "count"`)
		case arm == "chain" && !stepwise:
			return errors.New(`the arm chain needs -family chains, or tasks that each have "steps"`)
		case !slices.Contains(c.arms, arm):
			c.arms = append(c.arms, arm)
		}
	}
	return nil
}

func (c *compareCommand) files() map[string]string {
	texts := map[string]string{}
	for _, t := range c.tasks {
		for i, name := range t.Files {
			texts[name] = t.texts[i]
		}
	}
	return texts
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
	if arm != "without-tool" && arm != "with-tool" {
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
	fmt.Fprint(l.stdout, console.Printable(l.redact(r.table())))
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
				if ctx.Err() != nil || l.gate.closed() != nil {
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
		fmt.Fprintln(l.stderr, console.Printable(l.redact(strings.TrimSpace(line))))
	}
	if why := l.gate.closed(); why != nil && unsaved == nil {
		return fmt.Errorf("stopped, as more attempts would fail too; once it is fixed, the same command resumes. The cause: %w", why)
	}
	if unsaved == nil && done < len(todo) {
		return fmt.Errorf("interrupted with %d attempts to go; the same command resumes", len(todo)-done)
	}
	return unsaved
}
