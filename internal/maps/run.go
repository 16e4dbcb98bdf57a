package maps

// The one loop of a map. A piece can be too large, filtered, unreadable or
// damaged, and the cure is always to ask again about less.

import (
	"context"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/records"
	"thinking-agent-mcp/internal/work"
)

const (
	maxInVain    = 16  // Requests in a row that may fail before the rest are not sent.
	maxFiltered  = 200 // Requests that may be filtered while none has passed.
	minDeadEnds  = 3   // Smallest pieces that must still be too large before halving is given up.
	minMaxTokens = 512 // The default is never lowered past it.
)

// A piece is records that are waiting to be asked about, or are being.
type piece struct {
	records.Piece
	again bool // This is their second chance.
}

// A run is a map under way.
type run struct {
	*Map
	Result
	call         *work.Call
	journal      Journal
	journalBegun bool

	waiting  []piece // The last is next, so that halves go ahead of new pieces.
	running  map[*piece]context.CancelFunc
	findings []finding
	drafts   []finding // Damaged texts that are being asked for again.
	stopped  bool

	// What has been learnt of the worker.
	size      int  // Of a piece.
	held      int  // The largest that it has coped with.
	maxTokens int  // Unless the caller gave it.
	probing   bool // A piece was too large, and none has been answered since.
	futile    bool // Halving does not help.

	answered, inVain, filtered, deadEnds int // Counts of requests.
}

// Run carries out the map. The caller closes the journal, once it knows whether the result was delivered.
func (m *Map) Run(ctx context.Context, call *work.Call, journal Journal) *Result {
	r := &run{
		Map:       m,
		call:      call,
		journal:   journal,
		running:   map[*piece]context.CancelFunc{},
		size:      m.PieceSize,
		maxTokens: *m.Task.Preset.MaxTokens,
	}
	r.Notes = slices.Clone(m.set.Notes)
	if m.perRecord {
		r.findings = make([]finding, 0, len(m.set.Records))
	}
	open := r.recall()
	for rest := open; len(rest) > 0; {
		var first records.Piece
		first, rest = m.set.Cut(rest, m.packing(r.size))
		r.waiting = append(r.waiting, piece{Piece: first})
	}
	slices.Reverse(r.waiting)

	work.Schedule(call.Chat.Width(), func() *work.Errand { return r.next(ctx) })
	if r.Fault == nil && len(r.waiting) > 0 {
		r.Fault = fault.Ended(ctx)
	}
	r.gather(ctx, len(open))
	result := r.Result
	return &result
}

// next returns the errand of asking about the next piece, if one may go now.
func (r *run) next(ctx context.Context) *work.Errand {
	r.call.Progress.SetStage("%d of %d pieces", r.Pieces, r.Pieces+len(r.running)+len(r.waiting))
	// One piece finds the size that works for all, where sixteen would each pay to find it.
	mustWait := r.probing && len(r.running) > 0
	if len(r.waiting) == 0 || r.stopped || ctx.Err() != nil || mustWait {
		return nil
	}
	p := r.waiting[len(r.waiting)-1]
	r.waiting = r.waiting[:len(r.waiting)-1]
	if r.size < r.PieceSize {
		var rest records.Piece
		p.Piece, rest = r.set.Cut(p.Piece, r.packing(r.size))
		r.queue(p.again, rest)
	}

	ctx, cancel := context.WithCancel(ctx)
	r.running[&p] = cancel
	maxTokens := r.maxTokens
	return &work.Errand{
		Run: r.asker(ctx, func() work.Task { return r.form.ask(p.Piece) }),
		Done: func(o work.Outcome) {
			_, wanted := r.running[&p]
			delete(r.running, &p)
			cancel()
			r.Absorb(o)
			// Usage comes last, and only it shows that a prompt was cut.
			// So a reply that we ended before it may be of half a piece.
			if !wanted && (o.Fault != nil || o.Usage == nil) {
				r.queue(p.again, p.Piece)
			} else {
				r.take(p, o, maxTokens)
			}
		},
	}
}

// asker returns the work of one request, with what has been learnt so far.
func (r *run) asker(ctx context.Context, task func() work.Task) func() work.Outcome {
	maxTokens := r.maxTokens
	noSchema := slices.Contains(r.Dropped, "response_format")
	noOdds := slices.Contains(r.Dropped, "logprobs")
	return func() (o work.Outcome) {
		t := task()
		if t.Size() > work.MaxPrompt {
			o.Fault = fault.New(fault.ContextFull, "A prompt would be over the limit of %d MiB.", work.MaxPrompt>>20)
			return o
		}
		t.Preset.MaxTokens = &maxTokens
		t.Odds = t.Odds && !noOdds
		if noSchema {
			t.Schema = ""
		}
		o = r.call.Ask(ctx, t)
		o.Text = r.Clean(o.Text)
		return o
	}
}

// queue puts pieces ahead of all that are waiting.
func (r *run) queue(again bool, pieces ...records.Piece) {
	for _, p := range slices.Backward(pieces) {
		if len(p) > 0 {
			r.waiting = append(r.waiting, piece{p, again})
		}
	}
}

func (r *run) queueHalves(p piece) {
	first, second := r.set.Halve(p.Piece)
	r.queue(p.again, first, second)
}

// take deals with how the request for a piece went. Records that get no finding are missed.
func (r *run) take(p piece, o work.Outcome, maxTokens int) {
	if o.Filtered() {
		r.takeFiltered(p, o)
		return
	}
	if (o.OutOfRoom() || o.Unfinished()) && !r.futile {
		askedAgain := r.shrink(p, o, maxTokens)
		if askedAgain {
			return
		}
	}
	switch {
	case o.OutOfRoom() && r.futile:
		r.miss(p, o)
		r.fail(fault.New(fault.ContextFull, "The worker cannot hold even the smallest piece."))
	case o.OutOfRoom():
		r.miss(p, o)
		r.Note("Some records are too long for one prompt or for the worker's context, even alone. They are in missed.")
	case o.Fault != nil && !o.Fault.Has(fault.NoAnswer):
		r.miss(p, o)
		r.fail(o.Fault)
	default:
		r.takeReply(p, o)
	}
}

// takeReply keeps what a reply says, and asks once more about the rest.
func (r *run) takeReply(p piece, o work.Outcome) {
	var read reading
	if o.Fault == nil {
		read = r.form.read(p.Piece, o.Reply)
	}
	r.inVain = 0
	r.Note("%s", read.note)
	r.Note("%s", o.OddEnding())
	if o.Unfinished() {
		r.Note("An answer was cut, and a smaller piece would not help. Raise max_tokens.")
	} else {
		r.answered++
		r.probing = false
		r.held = max(r.held, r.set.Size(p.Piece))
	}

	// The caller may have asked for a new shape, and must not pay twice for all of it.
	mayRedo := !p.again && !o.Unfinished() && len(r.drafts) < max(2, r.pieces/4)
	switch {
	case read.damaged && mayRedo:
		r.drafts = append(r.drafts, read.findings...)
		r.redo(p)
		return
	case o.Unfinished() && r.verbatim: // It goes into this result, but into no later one.
		r.Finish = o.Finish
	case read.findings != nil:
		r.keep(read.findings)
	}
	r.findings = append(r.findings, read.findings...)

	left := unread(p.Piece, read.findings)
	if left != nil && !p.again {
		r.queue(true, left)
		return
	}
	r.Pieces++
	if left != nil {
		r.Note("Asked twice, the worker gave no readable answer for some records. " +
			"They are in missed, which you can pass as files.")
	}
}

// unread returns the records of a piece that findings, which are in order, do not cover.
func unread(p records.Piece, findings []finding) (left records.Piece) {
	for _, id := range p {
		for len(findings) > 0 && (findings[0].broken || findings[0].first+findings[0].count <= id) {
			findings = findings[1:]
		}
		if len(findings) == 0 || id < findings[0].first {
			left = append(left, id)
		}
	}
	return left
}

// redo asks for a damaged text again: in halves, unless that would cut a line in two.
func (r *run) redo(p piece) {
	p.again = true
	startsLine := func(id int32) bool { return r.set.Records[id].Seam != records.InsideLine }
	if slices.ContainsFunc(p.Piece[1:], startsLine) {
		r.queueHalves(p)
	} else {
		r.queue(true, p.Piece)
	}
}

// takeFiltered narrows a piece down to what a content filter objects to.
func (r *run) takeFiltered(p piece, o work.Outcome) {
	r.filtered++
	switch {
	case r.filtered >= maxFiltered && r.answered == 0:
		r.miss(p, o)
		r.fail(fault.New(fault.Filtered, "The provider's content filter refused all of %d requests.", maxFiltered))
		r.stopped = true
	case len(p.Piece) > 1:
		r.queueHalves(p)
	default:
		r.miss(p, o)
		r.Note("The provider's content filter refused some records. They are in missed.")
	}
}

// shrink asks again in a way that the worker may be able to hold, and has later
// pieces asked so too. It reports whether there was such a way.
func (r *run) shrink(p piece, o work.Outcome, maxTokens int) bool {
	size := r.set.Size(p.Piece)
	// vLLM counts max_tokens against the context, and there the default may be the larger part.
	lower := o.Fault.Has(fault.ContextFull) && r.Task.Given.MaxTokens == nil &&
		r.held < size && size/chat.BytesPerToken < maxTokens && maxTokens > minMaxTokens
	if lower {
		r.maxTokens = min(r.maxTokens, maxTokens/2)
		r.Note("The default of max_tokens was lowered, as the worker's context may count it too.")
	}
	smallest := len(p.Piece) == 1 || r.verbatim && size <= records.MinPiece
	switch {
	case smallest && lower:
		r.queue(p.again, p.Piece)
		return true
	case smallest:
		r.deadEnd(o, size)
		return false
	}

	r.queueHalves(p)
	r.probing = true
	// A little over half, as pieces end where records do. One odd piece must not
	// shrink the rest far below what has worked.
	r.size = min(r.size, max(size*11/20, r.held/2))
	if o.OutOfRoom() { // A local model can take minutes to read each of the others that are as large, in vain.
		r.callOff(func(other *piece) bool { return r.set.Size(other.Piece) > max(size*3/4, r.held, r.size) })
	}
	return true
}

// deadEnd takes in a piece that cannot be made smaller, and gives up halving if that is the rule.
func (r *run) deadEnd(o work.Outcome, size int) {
	if o.OutOfRoom() && size > records.MinPiece {
		return // One long record says nothing of the others.
	}
	r.deadEnds++
	if r.deadEnds >= minDeadEnds && r.deadEnds > r.answered {
		r.futile = true
		r.probing = false
		r.size = r.PieceSize
		r.Note("Smaller pieces did not help, so halving was stopped. If answers are cut, raise max_tokens " +
			"or ask for shorter ones. If the context is full, lower max_tokens or shorten input_text.")
	}
}

// callOff ends some running requests. Their pieces go back to wait.
func (r *run) callOff(which func(*piece) bool) {
	for p, cancel := range r.running {
		if which(p) {
			cancel()
			delete(r.running, p)
		}
	}
}

// miss gives a piece up. The start of an answer was paid for, and goes into the result.
func (r *run) miss(p piece, o work.Outcome) {
	r.Pieces++
	if r.verbatim && !o.Overfull && strings.TrimSpace(o.Text) != "" {
		f := covering(p.Piece, strings.TrimSpace(o.Text))
		f.broken = true
		r.findings = append(r.findings, f)
		r.Note("For some missed lines, content has the start of an answer.")
	}
}

// fail keeps the fault that matters most, and stops the map if more requests would be in vain.
func (r *run) fail(f *fault.Fault) {
	if r.Fault == nil || f.Cause.Lasting() && !r.Fault.Cause.Lasting() {
		r.Fault = f
	}
	r.inVain++
	if r.inVain >= maxInVain || f.Cause.Lasting() || f.Cause == fault.RateLimited {
		r.stopped = true
	}
	if f.Cause.Lasting() && f.Cause != fault.OverBudget { // Past the budget, those are paid for already.
		r.callOff(func(*piece) bool { return true })
	}
}
