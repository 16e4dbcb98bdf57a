package main

// The report as one HTML page, with no script and nothing to fetch.

import (
	_ "embed"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"
)

//go:embed page.html
var pageTemplate string

// The plot's area, in the units of the page's viewBox.
const plotLeft, plotWidth, plotBottom, plotHeight = 60, 520, 300, 280

type page struct {
	*report
	Axis           string
	XTicks, YTicks []tick
	Points         []point
	ByTask         [][]attempt
	Charts         []chart
}

type tick struct {
	At    float64
	Label string
}

type point struct {
	Arm, Label      string
	X, Y, Low, High float64
	KeyY, Radius    int // Rings of different sizes, so that arms with equal scores both show.
}

func (r *report) savePage(l *lab, name string) error {
	p := page{report: r, ByTask: make([][]attempt, len(r.Tasks))}
	for _, a := range r.Attempts {
		p.ByTask[a.Task-1] = append(p.ByTask[a.Task-1], a)
	}
	p.plot()
	p.Charts = r.charts()
	return l.saveHTML(name, "page", p)
}

// saveHTML saves one of the pages that page.html defines.
func (l *lab) saveHTML(name, which string, report any) error {
	var html strings.Builder
	layout := template.New("page").Funcs(template.FuncMap{"next": func(i int) int { return i + 1 }})
	if err := template.Must(layout.Parse(pageTemplate)).ExecuteTemplate(&html, which, report); err != nil {
		return err
	}
	return l.save(name, html.String())
}

// plot places each arm by its accuracy, and by its cost or else its tokens.
func (p *page) plot() {
	if p.Axis = "tokens a task, both models"; p.Price != nil {
		p.Axis = "cost of 1,000 tasks"
	}
	spent := make([]float64, len(p.Arms))
	for i, s := range p.Arms {
		total := float64(s.Thinker.In + s.Thinker.Out + s.Worker.In + s.Worker.Out)
		if s.Cost != nil {
			total = 1000 * *s.Cost
		}
		spent[i] = total / float64(max(1, s.Right+s.Wrong+s.Failed))
	}
	step := roundStep(slices.Max(spent) / 5)
	p.XTicks, p.YTicks = ticks(step, 20, "%")
	for i, s := range p.Arms {
		if s.Accuracy != nil {
			p.Points = append(p.Points, point{s.Arm, s.Arm + " " + p.Rows()[i+1][1], plotX(spent[i] / (5 * step)),
				plotY(*s.Accuracy), plotY(s.Interval[0]), plotY(s.Interval[1]), 30 + 35*i, 3 + 3*i})
		}
	}
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that reaches size.
func roundStep(size float64) float64 {
	if size <= 0 {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(size)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= size {
			return factor * power
		}
	}
	return 10 * power
}

// plotX and plotY place a share of an axis.
func plotX(share float64) float64 { return math.Round(plotLeft + plotWidth*share) }
func plotY(share float64) float64 { return math.Round(plotBottom - plotHeight*share) }

// ticks marks five steps on each axis.
func ticks(xStep, yStep float64, yUnit string) (x, y []tick) {
	for i := range 6 {
		n := float64(i)
		x = append(x, tick{plotX(n / 5), strconv.FormatFloat(xStep*n, 'f', -1, 32)})
		y = append(y, tick{plotY(n / 5), strconv.FormatFloat(yStep*n, 'f', -1, 32) + yUnit})
	}
	return x, y
}
