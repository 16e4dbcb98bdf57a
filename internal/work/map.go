package work

// A map: one instruction, run over every piece of some files. It is a plan that
// the server writes as it goes, since it learns only by trying how much the
// worker can hold.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/files"
)

const (
	MinPiece  = 200
	maxPieces = 4096
	maxLabels = 200
	maxInVain = 16 // Requests in a row that may fail before the rest are not sent.
)

// Returns are the kinds of result that a map can give.
var Returns = []string{"answers", "lines", "counts", "labels", "text"}

type Map struct {
	Task      // Its Input is the instruction, and its Files are what is cut up.
	Returns   string
	Labels    []string
	Combine   string
	PieceSize int

	form   form
	pieces []piece // Still to be sent, in reverse order. Each is cut to size when its turn comes.
	notes  []string
}

type Mapped struct {
	Outcome
	Pieces int
	Counts map[string]int
	Missed []string // As paths that the argument files takes.
}

type piece struct {
	files.Piece
	file   int
	size   int          // If not 0, it was too large once, and must be cut to this.
	again  bool         // Its first reply could not be read.
	judged map[int]bool // Rows that this first reply did settle, by their line.
}

// Check returns every fault of the map, before any of it is paid for.
func (m *Map) Check() (faults []string) {
	if m.Returns == "" {
		if m.Returns = "answers"; m.Labels != nil {
			m.Returns = "counts"
		}
	}
	if m.form, faults = newForm(m.Returns, m.Labels); m.Combine != "" && m.Returns != "answers" {
		faults = append(faults, `combine goes only with returns "answers": leave one of them out`)
	}
	var headers []string
	for i, f := range m.Files {
		data, note := f.Data()
		if m.Returns == "text" {
			data, note = f.Whole(), ""
		}
		if note != "" && !slices.Contains(headers, note) {
			headers = append(headers, note)
		}
		if !strings.Contains(f.Text, "\n") && strings.Contains(strings.TrimSpace(f.Text), "\r") {
			faults = append(faults, fmt.Sprintf("files: “%s” ends its lines with CR alone; save it with LF or CRLF", f.Name))
		}
		if data.Text != "" {
			m.pieces = append(m.pieces, piece{Piece: data, file: i})
		}
	}
	slices.Reverse(m.pieces)
	m.notes = fault.Few(headers, 3)
	instruction := Task{System: m.System, Input: m.Input, Context: m.Combine}
	if faults = append(faults, instruction.CheckSize()...); faults == nil && m.count() > maxPieces {
		faults = append(faults, fmt.Sprintf("the files make over %d pieces (of piece_size bytes, or %d lines with labels): name fewer, or a range of lines", maxPieces, labelRows))
	}
	return faults
}

func (m *Map) cut(p piece) (first, rest piece) {
	how := m.form.cut
	if how.Size = m.PieceSize; p.size > 0 {
		how.Size = min(how.Size, p.size)
	}
	first, rest = p, p
	first.Piece, rest.Piece = p.Cut(how)
	return first, rest
}

// count returns how many pieces are still to be sent, or any number over the limit.
func (m *Map) count() (n int) {
	for _, p := range m.pieces {
		for ; p.Text != "" && n <= maxPieces; n++ {
			_, p = m.cut(p)
		}
	}
	return n
}

// A mapping is a map under way.
type mapping struct {
	Map
	Mapped
	call     *Call
	findings []finding
	running  map[*piece]context.CancelFunc
	left     int // Pieces that are running or to be sent.
	held     int // The size of the largest piece that the worker has coped with.
	inVain   int
	stopped  bool
}

// RunMap carries out a map that has been checked.
func (c *Call) RunMap(ctx context.Context, m Map) Mapped {
	r := &mapping{Map: m, call: c, running: map[*piece]context.CancelFunc{}, left: m.count()}
	r.Notes = m.notes
	schedule(c.Chat.Width(), func() *errand { return r.next(ctx) })
	for _, p := range r.pieces {
		r.miss(p)
	}
	if r.Fault == nil && len(r.pieces) > 0 {
		r.Fault = fault.Ended(ctx)
	}
	answers := r.gather()
	if r.Combine != "" && r.Fault == nil && answers != nil {
		r.combine(ctx, answers)
	}
	r.noteTheProvider()
	return r.Mapped
}

// next cuts the next piece, and returns the errand of asking about it.
func (r *mapping) next(ctx context.Context) *errand {
	for len(r.pieces) > 0 && !r.stopped && ctx.Err() == nil {
		last := len(r.pieces) - 1
		p, rest := r.cut(r.pieces[last])
		if r.pieces[last] = rest; rest.Text == "" {
			r.pieces = r.pieces[:last]
		}
		if len(p.open()) == 0 {
			r.findings, r.left = append(r.findings, r.form.blank(p)...), r.left-1
			continue
		}
		r.showProgress()
		ctx, cancel := context.WithCancel(ctx)
		r.running[&p] = cancel
		return &errand{
			run: func() Outcome {
				data, request, schema := r.form.ask(p)
				t := r.task(data, strings.TrimSpace(r.Input+"\n\n"+request))
				t.Schema = schema
				return r.call.continued(ctx, t)
			},
			done: func(o Outcome) {
				_, wanted := r.running[&p]
				delete(r.running, &p)
				cancel()
				r.absorb(o)
				// Usage comes last, and only it shows that a prompt was cut. A reply that we ended before it may be of half a piece.
				if r.left--; !wanted && (o.Fault != nil || o.Usage == nil) {
					r.sendAgain(p)
				} else {
					r.take(p, o)
				}
			},
		}
	}
	r.showProgress()
	return nil
}

func (r *mapping) showProgress() {
	r.call.Progress.setStage("%d of %d pieces", r.Pieces, r.Pieces+max(r.left, len(r.running)))
}

// task returns the conversation in which the worker sees data, and then what to do with it.
func (r *mapping) task(data []string, instruction string) Task {
	t := Task{Request: r.Request, System: r.System, Input: instruction, material: data, inner: true}
	t.Messages = t.prompt()
	return t
}

// take deals with the worker's reply on a piece.
func (r *mapping) take(p piece, o Outcome) {
	overfull := o.Overfull || o.Fault.Has(fault.ContextFull)
	if (overfull || o.Finish == "length") && r.halve(p, overfull) {
		return
	}
	if o.Fault != nil && !o.Fault.Has(fault.NoAnswer) {
		r.Pieces++
		r.fail(o.Fault)
		r.miss(p)
		if r.form.keepsText && strings.TrimSpace(o.Text) != "" {
			r.findings = append(r.findings, p.finding(o.Text))
			r.Note("For some missed lines, content has the start of an answer.")
		}
		return
	}
	r.inVain = 0
	switch {
	case overfull:
		o.Text = ""
		r.Note("Some lines were too long for the worker's context, even one at a time.")
	case o.Cut() && r.form.keepsText:
		r.Finish = o.Finish
		r.Note("An answer was cut, even on the smallest piece. Raise max_tokens.")
	case o.Cut():
		o.Text = o.Text[:strings.LastIndexByte(o.Text, '\n')+1] // Its last line may say 12 for 125.
	default:
		r.held = max(r.held, len(p.Text))
	}

	read := r.form.read(p, o.Text)
	r.findings = append(r.findings, read.findings...)
	r.Note("%s", read.note)
	switch {
	case read.whole:
		r.Pieces++
	case p.again:
		r.Pieces++
		r.miss(p.without(read.findings))
		r.Note("Asked twice, the worker gave no readable answer for some lines. They are in missed, which you can pass as files.")
	default:
		p.again = true
		r.sendAgain(p.without(read.findings))
	}
}

func (r *mapping) sendAgain(p piece) {
	r.pieces = append(r.pieces, p)
	for ; p.Text != ""; r.left++ {
		_, p = r.cut(p)
	}
}

// halve sends a piece again in halves, and makes later ones smaller too.
// It reports whether that could be done.
func (r *mapping) halve(p piece, overfull bool) bool {
	p.size = len(p.Text) * 11 / 20 // A little over half, as pieces end where lines do.
	if r.form.cut.LongLines && len(p.Text) <= MinPiece {
		return false
	}
	if first, _ := r.cut(p); first.Text == p.Text {
		return false
	}
	r.sendAgain(p)

	// One odd piece must not shrink the rest far below what has worked.
	if smaller := max(p.size, r.held/2, MinPiece); smaller < r.PieceSize {
		r.PieceSize = smaller
		if r.left = r.count() + len(r.running); r.left > maxPieces+len(r.running) {
			r.stopped = true
			r.fail(fault.New(fault.Outgrown, "In pieces that the worker can take, the rest is over the limit of %d.", maxPieces))
		}
	}
	// A local model can take minutes to read each of the others that are as large, in vain.
	for other, cancel := range r.running {
		if overfull && len(other.Text) > max(len(p.Text)*3/4, r.held, r.PieceSize) && !other.again {
			cancel()
			delete(r.running, other)
		}
	}
	return true
}

// fail keeps the fault that matters most, and stops the map if more requests would be in vain.
func (r *mapping) fail(f *fault.Fault) {
	if r.Fault == nil || f.Cause.Lasting() && !r.Fault.Cause.Lasting() {
		r.Fault = f
	}
	r.inVain++
	r.stopped = r.stopped || r.inVain >= maxInVain || f.Cause.Lasting() || f.Cause == fault.RateLimited
	if f.Cause.Lasting() {
		for other, cancel := range r.running {
			cancel()
			delete(r.running, other)
		}
	}
}
