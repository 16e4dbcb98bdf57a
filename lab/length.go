package main

// How each arm fares as its input grows.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A lengthScore is one arm's on the tasks of one length, except for those that failed.
type lengthScore struct {
	Arm      string `json:"arm"`
	Length   int    `json:"length"` // In lines or steps.
	Answered int    `json:"answered"`
	Right    int    `json:"right"`
	Thinker  tokens `json:"thinker_tokens"`
	Worker   tokens `json:"worker_tokens"`
	Errors   []int  `json:"errors"` // By how much each answer that is a whole number was off.
}

func (r *report) scoreByLength(arms []string) {
	var lengths []int
	for _, t := range r.Tasks {
		lengths = append(lengths, t.Length)
	}
	slices.Sort(lengths)
	for _, length := range slices.Compact(lengths) {
		for _, arm := range arms {
			s := lengthScore{Arm: arm, Length: length}
			for _, a := range r.Attempts {
				if t := r.Tasks[a.Task-1]; a.Arm == arm && t.Length == length && a.Verdict != failed {
					s.add(a, t)
				}
			}
			if length > 0 && s.Answered > 0 {
				r.ByLength = append(r.ByLength, s)
			}
		}
	}
}

func (s *lengthScore) add(a attempt, t task) {
	s.Answered, s.Right = s.Answered+1, s.Right+one(a.Verdict == right)
	s.Thinker.add(a.Thinker)
	s.Worker.add(a.Worker)
	want, errWant := strconv.Atoi(t.Answer)
	if got, err := strconv.Atoi(lastNumber(a.Stated)); err == nil && errWant == nil {
		s.Errors = append(s.Errors, max(got-want, want-got))
	}
}

func (s lengthScore) perTask(t tokens) int { return (t.In + t.Out) / s.Answered }

func (r *report) lengthUnit() string {
	if first := r.Tasks[0]; first.Steps != nil && first.Files == nil {
		return "steps"
	}
	return "lines"
}

func (r *report) lengthRows() [][]string {
	rows := [][]string{{"arm", r.lengthUnit(), "right", "median error", "thinker tokens a task", "worker tokens a task"}}
	for _, s := range r.ByLength {
		median := "-"
		if sorted := slices.Sorted(slices.Values(s.Errors)); sorted != nil {
			median = fmt.Sprint(float64(sorted[len(sorted)/2]+sorted[(len(sorted)-1)/2]) / 2)
		}
		rows = append(rows, []string{s.Arm, strconv.Itoa(s.Length), fmt.Sprintf("%d of %d", s.Right, s.Answered), median,
			strconv.Itoa(s.perTask(s.Thinker)), strconv.Itoa(s.perTask(s.Worker))})
	}
	return rows
}

type chart struct {
	Title, Axis    string
	XTicks, YTicks []tick
	Curves         []curve
}

type curve struct {
	Arm, Path    string
	Points       []point
	KeyY, Radius int
}

func (r *report) charts() []chart {
	if r.ByLength == nil {
		return nil
	}
	return []chart{
		r.chart("Accuracy against the input's length", "%", func(s lengthScore) float64 { return 100 * float64(s.Right) / float64(s.Answered) }),
		r.chart("The thinker's tokens a task against the input's length", "", func(s lengthScore) float64 { return float64(s.perTask(s.Thinker)) }),
	}
}

func (r *report) chart(title, unit string, value func(lengthScore) float64) chart {
	highest := 100.0
	for _, s := range r.ByLength {
		highest = max(highest, value(s))
	}
	xStep, yStep := roundStep(float64(r.ByLength[len(r.ByLength)-1].Length)/5), roundStep(highest/5)
	c := chart{Title: title, Axis: r.lengthUnit() + " of input"}
	c.XTicks, c.YTicks = ticks(xStep, yStep, unit)
	for i, arm := range r.Arms {
		line := curve{Arm: arm.Arm, KeyY: 30 + 35*i, Radius: 3 + 3*i}
		var path []string
		for _, s := range r.ByLength {
			if s.Arm == arm.Arm {
				p := point{X: plotX(float64(s.Length) / (5 * xStep)), Y: plotY(value(s) / (5 * yStep))}
				line.Points, path = append(line.Points, p), append(path, fmt.Sprint(p.X, " ", p.Y))
			}
		}
		if line.Path = "M" + strings.Join(path, "L"); path != nil {
			c.Curves = append(c.Curves, line)
		}
	}
	return c
}
