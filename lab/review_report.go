package main

// The report of the command review.

import (
	"cmp"
	"fmt"
	"strconv"

	results "thinking-agent-mcp/internal/ext/report"
)

type reviewReport struct {
	Format      int            `json:"format"`
	Source      string         `json:"source"`
	Question    string         `json:"question"`
	Model       string         `json:"model,omitempty"`
	UpperBound  bool           `json:"upper_bound"` // The key stood in for the strong model.
	WorkerModel string         `json:"worker_model"`
	Price       *price         `json:"price,omitempty"`
	WorkerPrice *price         `json:"worker_price,omitempty"`
	Arms        []reviewScore  `json:"arms"`
	Audit       *results.Audit `json:"audit,omitempty"` // Of the corrected table.
	Notes       []string       `json:"notes"`
	Judgements  []judgement    `json:"rows"` // The least sure first.

	worker tokens
}

type reviewScore struct {
	Arm      string     `json:"arm"`
	Reviewed int        `json:"reviewed"` // The rows that the strong model saw.
	Right    int        `json:"right"`
	Interval [2]float64 `json:"interval_95"`
	Strong   tokens     `json:"strong_tokens"`
	Worker   tokens     `json:"worker_tokens"`
	Cost     *float64   `json:"cost,omitempty"`
}

// rightAfter returns how many rows are right once the strong model has judged the n least sure.
// Where it gave no label, the worker's stands.
func (r *reviewReport) rightAfter(n int) (right int) {
	for i, j := range r.Judgements {
		label := j.Worker
		if i < n {
			label = cmp.Or(j.Strong, j.Worker)
		}
		right += one(label == j.Key)
	}
	return right
}

func (r *reviewReport) score(unsure int, forUnsure, forRest tokens) {
	var alone, unread int
	for _, j := range r.Judgements {
		alone += one(j.Strong == j.Key)
		unread += one(j.Strong == "")
	}
	forAll := forUnsure
	forAll.add(forRest)
	r.Arms = []reviewScore{
		{Arm: "strong", Reviewed: len(r.Judgements), Right: alone, Strong: forAll},
		{Arm: "worker", Right: r.rightAfter(0), Worker: r.worker},
		{Arm: "both", Reviewed: unsure, Right: r.rightAfter(unsure), Strong: forUnsure, Worker: r.worker},
	}
	for i := range r.Arms {
		s := &r.Arms[i]
		s.Interval = wilson(s.Right, len(r.Judgements))
		if r.Price != nil {
			cost := r.Price.of(s.Strong) + r.WorkerPrice.of(s.Worker)
			s.Cost = &cost
		}
	}
	if r.UpperBound {
		r.Notes = append(r.Notes, "The key stood in for the strong model, so strong and both are upper bounds on accuracy. "+
			"Its tokens are estimated at four bytes each, with no thinking.")
	}
	if unread > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("The strong model gave no label for %d rows, which count as wrong in strong. "+
			"If it was cut, raise -max-tokens or lower -rows.", unread))
	}
	if unsure == 0 {
		r.Notes = append(r.Notes, "No row was unsure.")
	}
	if r.worker == (tokens{}) || forAll == (tokens{}) {
		r.Notes = append(r.Notes, "A provider reported no tokens, so tokens and cost are too low.")
	}
}

// Heading says what was run.
func (r *reviewReport) Heading() string {
	return fmt.Sprintf("Rows: %d (%s). Strong model: %s. Worker: %s.", len(r.Judgements), r.Source,
		cmp.Or(r.Model, "the key, as an upper bound"), r.WorkerModel)
}

// Tables has the scores, for the terminal and the page alike.
func (r *reviewReport) Tables() [][][]string {
	rows := [][]string{{"arm", "reviewed", "right", "accuracy", "95% interval", "strong in/out", "worker in/out"}}
	if r.Price != nil {
		rows[0] = append(rows[0], "cost")
	}
	for _, s := range r.Arms {
		row := []string{s.Arm, strconv.Itoa(s.Reviewed), strconv.Itoa(s.Right), fmt.Sprintf("%.0f%%", 100*r.share(s.Right)),
			fmt.Sprintf("%.0f–%.0f%%", 100*s.Interval[0], 100*s.Interval[1]),
			fmt.Sprintf("%d/%d", s.Strong.In, s.Strong.Out), fmt.Sprintf("%d/%d", s.Worker.In, s.Worker.Out)}
		if s.Cost != nil {
			row = append(row, fmt.Sprintf("%.6f", *s.Cost))
		}
		rows = append(rows, row)
	}
	return [][][]string{rows}
}

func (r *reviewReport) share(rows int) float64 { return float64(rows) / float64(len(r.Judgements)) }

func (r *reviewReport) table() string { return printed(r.Heading(), r.Tables(), r.Notes) }

// Charts has accuracy against the share of rows reviewed: the least sure first, and in any order.
func (r *reviewReport) Charts() []chart {
	all := len(r.Judgements)
	at := func(n int) point { return point{X: plotX(r.share(n)), Y: plotY(r.share(r.rightAfter(n)))} }
	path := ""
	for step := range 101 {
		p := at(step * all / 100)
		path += fmt.Sprint("L", p.X, " ", p.Y)
	}
	c := chart{Title: "Accuracy against the share of rows reviewed", Axis: "% of the rows that the strong model judges again"}
	c.XTicks, c.YTicks = ticks(20, 20, "%")
	c.Curves = []curve{
		{Arm: "at-random", Path: fmt.Sprint("M", at(0).X, " ", at(0).Y, "L", at(all).X, " ", at(all).Y), KeyY: 65, Radius: 3},
		{Arm: "least-sure-first", Path: "M" + path[1:], Points: []point{at(r.Arms[2].Reviewed)}, KeyY: 30, Radius: 6},
	}
	return []chart{c}
}
