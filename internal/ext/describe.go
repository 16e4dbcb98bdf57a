package ext

// Results and progress, for a person.

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/wire"
)

// remarks returns the line for a person about what was saved, if anything was.
func (s *saved) remarks() []string {
	if s == nil {
		return nil
	}
	return []string{fmt.Sprintf("saved: %s, %d bytes", s.Path, s.Bytes)}
}

func describeCall(result []byte, _ args.Flags) console.Description {
	d, _ := wire.Decode[taskDetails](result)
	remarks := d.Saved.remarks()
	if d.Vote != nil {
		remarks = append(remarks, "vote: "+string(wire.Encode(d.Vote)))
	}
	if d.Working != "" {
		remarks = append(remarks, "working: "+d.Working)
	}
	return console.Description{Remarks: remarks}
}

func describeMap(result []byte, arguments args.Flags) (r console.Description) {
	d, _ := wire.Decode[struct {
		mapDetails
		FinishReason string `json:"finish_reason"` // A map has one only if an answer was cut.
	}](result)
	r.Incomplete = d.Missed != nil || d.FinishReason != ""

	// If the content is data for another program, nothing may stand before it, or "> new.csv" would give no table.
	returns := cmp.Or(strings.Join(arguments["returns"], ""), "counts")
	isData := arguments["fields"] != nil || !strings.EqualFold(returns, "counts")
	show := func(line string) {
		if isData && d.Saved == nil {
			r.Remarks = append(r.Remarks, line)
		} else {
			r.Heading += line + "\n"
		}
	}
	largestFirst := func(a, b string) int { return cmp.Or(d.Counts[b]-d.Counts[a], strings.Compare(a, b)) }
	for _, label := range slices.SortedFunc(maps.Keys(d.Counts), largestFirst) {
		line := fmt.Sprintf("%6d %s", d.Counts[label], label)
		if estimate, sampled := d.Estimate[label]; sampled {
			line += fmt.Sprintf(" (estimate for the whole: %d to %d)", estimate[0], estimate[1])
		}
		show(line)
	}
	for _, file := range d.Changed {
		show(file)
	}
	if a := d.Audit; a != nil {
		const text = "Of %d rows checked, %d were right. So %d to %d%% of the %d rows that the worker labelled were right."
		show(fmt.Sprintf(text, a.Checked, a.Agreed, a.Accuracy[0], a.Accuracy[1], a.Of))
		for _, confusion := range a.Confusions {
			show("  " + confusion)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(d.By)) {
		var counts []string
		for _, label := range slices.SortedFunc(maps.Keys(d.By[value]), largestFirst) {
			counts = append(counts, fmt.Sprint(d.By[value][label], " ", label))
		}
		show(cmp.Or(value, "(empty)") + ": " + strings.Join(counts, ", "))
	}
	r.Remarks = append(r.Remarks, d.Saved.remarks()...)
	if d.Missed != nil {
		r.Remarks = append(r.Remarks, "missed: "+strings.Join(d.Missed, " "))
	}
	for _, doubt := range d.Unsure {
		r.Remarks = append(r.Remarks, "unsure: "+doubt)
	}
	return r
}

// watch keeps one line of a terminal up to date with a map's progress, until stop clears it.
func (e *extension) watch(words fmt.Stringer, terminal io.Writer) (stop func()) {
	quit := make(chan struct{})
	width := 0
	var b bar
	go func() {
		for {
			select {
			case <-quit:
				return
			case <-time.After(250 * time.Millisecond):
				line := words.String()
				if m := e.watched.Load(); m != nil && m.Progress() != nil {
					line = b.draw(*m.Progress(), time.Now())
				}
				width = max(width, utf8.RuneCountInString(line))
				fmt.Fprintf(terminal, "\r%-*s", width, line)
			}
		}
	}()
	return func() {
		quit <- struct{}{}
		fmt.Fprintf(terminal, "\r%*s\r", width, "")
	}
}

// A bar draws progress such as "11 of 40 pieces", with the time left in the current pass.
type bar struct {
	began time.Time // When the pass did.
	done  int
}

func (b *bar) draw(p mapper.Progress, now time.Time) string {
	const length = 20
	if b.began.IsZero() || p.Done < b.done {
		b.began = now
	}
	b.done = p.Done
	filled := length * p.Done / max(p.Total, 1)
	line := "[" + strings.Repeat("#", filled) + strings.Repeat("-", length-filled) + "] " + p.String()
	if 0 < p.Done && p.Done < p.Total {
		left := now.Sub(b.began) / time.Duration(p.Done) * time.Duration(p.Total-p.Done)
		line += fmt.Sprintf(", about %v left", left.Round(time.Second))
	}
	return line
}
