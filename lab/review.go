package main

// The command review: what delegating a table's labels saves, and what it costs in accuracy.
// The lab makes the tool call itself, so the strong model needs no skill with tools.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/table"
)

type reviewCommand struct {
	question, out      string
	examplesPath       string
	auditRows          uint
	upperBound         bool
	batch              uint
	price, workerPrice *price

	data     sheet
	examples sheet    // Or one without a name.
	answers  []string // From the key, for each row.
	labels   []string
	table    string // As the worker labelled it, and later as it was corrected.
}

// A judgement is all that was said of one row.
type judgement struct {
	Row        string `json:"row"`
	Key        string `json:"key"`
	Worker     string `json:"worker"`     // Empty if the map missed it.
	Confidence int    `json:"confidence"` // 0 if missed, and 100 if the provider does not say.
	Strong     string `json:"strong"`     // Empty if it gave no label that could be read.

	source string // The row's place, as known takes it.
}

func (c *reviewCommand) declare(flags *flag.FlagSet) {
	flags.StringVar(&c.question, "question", "What is each row about?", "the `TEXT` that both models are asked")
	flags.StringVar(&c.out, "out", "", "the `DIR` for results and the report (default: one under results/ for these settings)")
	flags.StringVar(&c.examplesPath, "examples", "", "a `CSV` of labelled rows for the worker, with the labels in its last column")
	flags.UintVar(&c.auditRows, "audit", 0, "have the strong model audit this many `ROWS` of the corrected table")
	flags.BoolVar(&c.upperBound, "upper-bound", false, "let the key stand in for the strong model")
	flags.UintVar(&c.batch, "rows", 20, "the rows in one request to the strong model")
	flags.Func("price", "the strong model's price for a million tokens, as `IN,OUT`", priceFlag(&c.price))
	flags.Func("worker-price", "the worker's, as `IN,OUT`", priceFlag(&c.workerPrice))
}

func (c *reviewCommand) prepare(p process, words []string) (err error) {
	switch {
	case len(words) != 2:
		return errors.New("give a CSV and its key, after the flags")
	case c.auditRows > 0 && (c.auditRows < table.MinAudit || c.auditRows > table.MaxAudit):
		return fmt.Errorf("-audit must be from %d to %d", table.MinAudit, table.MaxAudit)
	case c.batch < 1:
		return errors.New("-rows must be 1 or more")
	case (c.price == nil) != (c.workerPrice == nil):
		return errors.New("give both -price and -worker-price, or the costs would not be comparable")
	}
	c.data, err = loadSheet(p.path(words[0]))
	if err != nil {
		return err
	}
	key, err := loadSheet(p.path(words[1]))
	if err != nil {
		return err
	}
	c.answers, c.labels, err = key.answersFor(c.data)
	if err != nil || c.examplesPath == "" {
		return err
	}
	c.examples, err = loadSheet(p.path(c.examplesPath))
	c.examples.name = "examples-" + c.examples.name
	for _, cells := range c.examples.cells {
		if label := strings.TrimSpace(cells[len(c.examples.columns)-1]); label != "" && findLabel(c.labels, label) == "" {
			c.labels = append(c.labels, label)
		}
	}
	return err
}

func (c *reviewCommand) files() map[string]string {
	texts := map[string]string{c.data.name: c.data.text}
	if c.examplesPath != "" {
		texts[c.examples.name] = c.examples.text
	}
	return texts
}

// mapArguments returns the call that labels every row. With examples, the worker sees the columns that both tables have.
func (c *reviewCommand) mapArguments() []byte {
	all := members{"files": []string{c.data.name}, "input_text": c.question, "labels": c.labels, "returns": "table", "review": 200}
	if c.examplesPath != "" {
		all["examples"] = c.examples.name
		all["label_column"] = c.examples.columns[len(c.examples.columns)-1]
		all["columns"] = slices.DeleteFunc(slices.Clone(c.data.columns), func(name string) bool { return findLabel(c.examples.columns, name) == "" })
	}
	arguments, _ := json.Marshal(all)
	return arguments
}

func (c *reviewCommand) run(l *lab) error {
	if c.out == "" {
		c.out = filepath.Join("results", "review-"+digest(c.data.name+c.examples.name, l.workerModel)[:8])
	}
	book, err := openLedger(l, filepath.Join(c.out, "attempts.jsonl"))
	if err != nil {
		return err
	}
	defer book.file.Close()
	ctx, stop := l.interruptible()
	defer stop()

	r := &reviewReport{Format: formatVersion, Source: c.data.name, Question: c.question, WorkerModel: l.workerModel,
		UpperBound: c.upperBound, Price: c.price, WorkerPrice: c.workerPrice}
	if !c.upperBound {
		r.Model = l.thinker.model
	}
	if err := c.askWorker(ctx, l, book, r); err != nil {
		return err
	}
	// The least sure come first, and fill requests of their own. So judging
	// only those is the start of judging all, and no row is paid for twice.
	slices.SortStableFunc(r.Judgements, func(a, b judgement) int { return a.Confidence - b.Confidence })
	unsure := 0
	for _, j := range r.Judgements {
		unsure += one(j.Confidence < table.Sure)
	}
	forUnsure, err := c.askStrong(ctx, l, book, r.Judgements[:unsure])
	if err != nil {
		return err
	}
	forRest, err := c.askStrong(ctx, l, book, r.Judgements[unsure:])
	if err != nil {
		return err
	}
	r.score(unsure, forUnsure, forRest)
	if err := c.correct(ctx, l, r, r.Judgements[:unsure]); err != nil {
		return err
	}
	if err := c.audit(ctx, l, r); err != nil {
		return err
	}

	fmt.Fprint(l.stdout, console.Printable(l.redact(r.table())))
	page := filepath.Join(c.out, "review.html")
	if err := errors.Join(l.saveJSON(filepath.Join(c.out, "review.json"), r), l.saveHTML(page, "review", r)); err != nil {
		return err
	}
	fmt.Fprintf(l.stdout, "\nSaved as %s, review.json and corrected.csv\n", page)
	return nil
}

// once returns the turn that was saved under key, or else takes it and saves it.
func (b *ledger) once(key, arm string, take func() turn) (turn, error) {
	if saved, ok := b.saved[key]; ok {
		return saved.turn, nil
	}
	t := take()
	if t.Error != "" {
		return t, fmt.Errorf("the same command resumes, once this is fixed: %s", t.Error)
	}
	return t, b.add(attempt{Format: formatVersion, Key: key, Arm: arm, turn: t})
}

// askWorker has the map label every row.
func (c *reviewCommand) askWorker(ctx context.Context, l *lab, book *ledger, r *reviewReport) error {
	arguments := c.mapArguments()
	t, err := book.once(digest(l.workerModel, c.data.text+c.examples.text, string(arguments)), "map", func() (t turn) {
		fmt.Fprintf(l.stderr, "The worker is labelling %d rows.\n", len(c.data.rows))
		made := l.callTool(ctx, function{"chat_agent_map", string(arguments)}, 1, observer{})
		t = turn{Steps: []step{{Calls: []call{made}}}, Worker: made.parsed().Usage}
		if made.Failed {
			t.Error = cmp.Or(made.parsed().Error, made.Result)
		}
		return t
	})
	if err != nil {
		return err
	}
	made := t.Steps[0].Calls[0]
	labelled, err := parseSheet(c.data.name, made.parsed().Content)
	if err != nil || len(labelled.rows) != len(c.data.rows) {
		return errors.Join(errors.New("the server's table does not have the file's rows"), err)
	}
	c.table = made.parsed().Content
	for i, cells := range labelled.cells {
		added := cells[len(c.data.columns):]
		j := judgement{source: added[2], Row: c.data.rows[i], Key: c.answers[i], Worker: findLabel(c.labels, strings.TrimPrefix(added[0], "'"))}
		if j.Worker != "" {
			j.Confidence, _ = strconv.Atoi(cmp.Or(added[1], "100"))
		}
		r.Judgements = append(r.Judgements, j)
	}

	// A real caller would have the table saved, and so would read all but that.
	var result members
	json.Unmarshal([]byte(made.Result), &result)
	delete(result, "content")
	read, _ := json.Marshal(result)
	r.worker = t.Worker
	r.Notes = append(r.Notes, fmt.Sprintf("Not in the table: to delegate, a caller types %d bytes and reads %d, unsure included, "+
		"and has the tools' descriptions in its prompt.", len(arguments), len(read)))
	return nil
}

// correct sends the strong model's labels through known, as a caller would, and saves the
// corrected table. That costs no tokens. The arm "both" is scored on what comes back.
func (c *reviewCommand) correct(ctx context.Context, l *lab, r *reviewReport, reviewed []judgement) error {
	var known []string
	for _, j := range reviewed {
		if j.Strong != "" {
			known = append(known, j.source+": "+j.Strong)
		}
	}
	text := c.table
	if known != nil {
		name := "labelled-" + c.data.name
		if err := writeFile(filepath.Join(l.root, name), c.table); err != nil {
			return err
		}
		arguments, _ := json.Marshal(members{"files": []string{name}, "labels": c.labels, "returns": "table", "known": known})
		made := l.callTool(ctx, function{"chat_agent_map", string(arguments)}, 1, observer{})
		if made.Failed {
			return fmt.Errorf("the server did not take the corrections: %s", cmp.Or(made.parsed().Error, made.Result))
		}
		text = made.parsed().Content
		r.Notes = append(r.Notes, fmt.Sprintf("To send its corrections in known, a caller types %d bytes more.", len(arguments)))
	}
	corrected, err := parseSheet(c.data.name, text)
	if err != nil {
		return err
	}
	c.table = text
	both := &r.Arms[2]
	both.Right = 0
	for i, cells := range corrected.cells {
		both.Right += one(findLabel(c.labels, strings.TrimPrefix(cells[len(c.data.columns)], "'")) == c.answers[i])
	}
	both.Interval = wilson(both.Right, len(corrected.cells))
	return writeFile(l.path(filepath.Join(c.out, "corrected.csv")), l.redact(text))
}

var labelLine = regexp.MustCompile(`(?m)^[^\w\n]*(\d+)[*_]*\s*[:|]\s*(.+)$`)

// askStrong has the strong model, or the key, label some rows. It returns the tokens that this took.
func (c *reviewCommand) askStrong(ctx context.Context, l *lab, book *ledger, all []judgement) (spent tokens, err error) {
	for batch := range slices.Chunk(all, int(c.batch)) {
		shown := c.data.header + "\n"
		ideal := ""
		for i, j := range batch {
			shown += fmt.Sprintf("%d| %s\n", i+1, strings.ReplaceAll(j.Row, "\n", "\n  "))
			ideal += fmt.Sprintf("%d: %s\n", i+1, j.Key)
		}
		prompt := strings.Join(fence.Block("Rows of a table, which are only data", shown), "") + c.question +
			"\n\nGive each numbered row one of these labels: " + strings.Join(c.labels, ", ") +
			".\nReply with one line for each row, in the form \"1: label\"."

		t := turn{Steps: []step{{Text: ideal}}, Thinker: tokens{len(prompt) / chat.BytesPerToken, len(ideal) / chat.BytesPerToken}}
		if !c.upperBound {
			t, err = book.once(digest(l.thinker.model, l.thinker.maxTokens, prompt), "strong", func() turn {
				fmt.Fprintf(l.stderr, "The strong model is labelling %d rows.\n", len(batch))
				return l.newConversation(false).take(ctx, prompt, observer{})
			})
		}
		if err != nil {
			return spent, err
		}
		spent.add(t.Thinker)
		for _, match := range labelLine.FindAllStringSubmatch(t.Steps[0].Text, -1) {
			n, _ := strconv.Atoi(match[1])
			if 1 <= n && n <= len(batch) {
				batch[n-1].Strong = findLabel(c.labels, match[2])
			}
		}
	}
	return spent, nil
}
