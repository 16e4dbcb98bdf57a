package mapper

// The one loop of a map. A reply can be too large, filtered, unreadable,
// misnumbered or damaged, and the fix is always to ask again about less.

import (
	"context"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/tool"
)

const (
	maxConsecutiveFailures = 16    // Requests in a row that may fail before the rest are not sent.
	maxFiltered            = 200   // Requests that may be filtered while none has passed.
	maxUnreadable          = 50    // Replies that may be unreadable while none has been read.
	minDeadEnds            = 3     // Smallest pieces that must still be too large before halving is given up.
	minMaxTokens           = 512   // The default of max_tokens is never lowered past this.
	maxMaxTokens           = 32768 // Nor is it raised past this.
	shortParagraph         = 500   // Bytes.
)

// plainEnds are the finish reasons by which providers say that the model came to its own end.
var plainEnds = []string{"stop", "unknown", "eos", "eos_token", "end_turn", "stop_sequence"}

// A piece is records that are waiting to be asked about, or are being.
type piece struct {
	ids     records.Piece
	pass    pass
	isRetry bool // This is their second chance.

	// How often their examples have been halved, to fit the worker's context.
	halvings int
}

// A run is a Map under way.
type run struct {
	m       *Map
	result  *Result
	runner  work.Runner
	journal *Journal

	waiting []piece // The last is next, so that halves go ahead of new pieces.
	running map[*piece]context.CancelFunc
	done    int // Pieces of the current pass.
	stopped bool

	// What has been learned about the worker.
	pieceSize       int  // For the pieces that follow.
	largestOK       int  // The largest piece that it has coped with.
	maxTokens       int  // Unless the caller gave it.
	mostTaken       int  // The highest max_tokens that the provider has taken.
	wasLowered      bool // Then maxTokens is never raised, or the two could take turns for ever.
	isWordy         bool // Its replies need more tokens than they should.
	probing         bool // A piece was too large, and none has been answered since.
	halvingIsFutile bool

	// Counts of requests.
	answered, filtered, deadEnds, consecutiveFailures int

	// The replies of the current pass.
	readable, unreadable int
	firstUnreadable      string
}

// Run carries out the map, and adds each verdict to the journal as it arrives.
func (m *Map) Run(ctx context.Context, runner work.Runner, journal *Journal) *Result {
	r := &run{
		m:         m,
		result:    &Result{},
		runner:    runner,
		journal:   journal,
		running:   map[*piece]context.CancelFunc{},
		pieceSize: m.spec.PieceSize,
		maxTokens: *m.spec.Task.Defaults.MaxTokens,
		readable:  m.reused,
	}
	r.result.Notes = slices.Clone(m.set.Notes)
	for _, pass := range m.kind.passes() {
		ids := m.kind.pending(pass)
		if pass != firstPass {
			r.readable = 0
			r.unreadable = 0
		}
		r.runPass(ctx, pass, ids)
		if r.result.Err == nil && pass == firstPass && len(ids) > 0 && r.readable == 0 {
			r.result.Err = r.errNoResult()
		}
		if r.result.Err != nil {
			break
		}
		m.kind.endPass(pass)
	}
	r.finish(ctx)
	return r.result
}

// runPass asks about some records until each has been answered or given up.
func (r *run) runPass(ctx context.Context, pass pass, ids records.Piece) {
	size := r.pieceSize
	if pass == secondLook {
		size = 1
	}
	r.done = 0
	r.queue(piece{pass: pass}, r.m.split(ids, size)...)
	work.Schedule(r.concurrency(), func() *work.Unit { return r.next(ctx, pass) })
	if r.result.Err == nil && len(r.waiting) > 0 {
		r.result.Err = fault.FromContext(ctx)
	}
	if pass == firstPass {
		r.result.Pieces = r.done
	}
}

// concurrency returns how many requests to have under way. It is at least two, since it
// takes a second one to tell an outage from a request that the provider cannot handle.
func (r *run) concurrency() int { return max(r.runner.Config().Concurrency, 2) }

// next returns the work of asking about the next piece, if one may go now.
func (r *run) next(ctx context.Context, pass pass) *work.Unit {
	total := r.done + len(r.running) + len(r.waiting)
	progress := Progress{Done: r.done, Total: total, Unit: passNames[pass]}
	r.m.progress.Store(&progress)
	r.runner.Progress.SetStage("%v, %d tokens spent", progress, r.runner.Spent())
	// One piece finds the size that works for all, where sixteen would each pay to find it.
	mustWait := r.probing && len(r.running) > 0
	if len(r.waiting) == 0 || r.stopped || ctx.Err() != nil || mustWait {
		return nil
	}
	p := r.waiting[len(r.waiting)-1]
	r.waiting = r.waiting[:len(r.waiting)-1]
	if r.pieceSize < r.m.spec.PieceSize {
		var rest records.Piece
		p.ids, rest = r.m.set.Cut(p.ids, r.m.spec.packing(r.pieceSize))
		r.queue(p, rest)
	}
	maxTokens := r.maxTokens
	if !r.isWordy {
		maxTokens = min(maxTokens, r.m.kind.replyTokens(p.ids))
	}
	isEstimate := maxTokens < r.maxTokens && r.m.spec.Task.Explicit.MaxTokens == nil

	ctx, cancel := context.WithCancel(ctx)
	r.running[&p] = cancel
	prompt := func() work.Task { return r.m.kind.prompt(p) }
	return &work.Unit{
		Run: r.request(ctx, r.m.set.Size(p.ids), maxTokens, prompt),
		Done: func(o work.Outcome) {
			_, wanted := r.running[&p]
			delete(r.running, &p)
			cancel()
			r.result.AddCost(o.Reply)
			if o.Err == nil || o.Err.Has(fault.TokensUsedUp) {
				r.mostTaken = max(r.mostTaken, maxTokens)
			}
			switch {
			// Usage comes last, and only it shows that a prompt was truncated.
			// So a reply that we cancelled before then may be about half a piece.
			case !wanted && (o.Err != nil || o.Usage == nil):
				r.queue(p, p.ids)
			case isEstimate && o.Cut() && !o.ContextFull():
				r.isWordy = true
				r.queue(p, p.ids)
			case r.mayRaise(o, maxTokens):
				r.maxTokens = max(r.maxTokens, 2*maxTokens)
				r.queue(p, p.ids)
			case r.wasRaisedTooFar(o, maxTokens):
				r.maxTokens = r.mostTaken
				r.wasLowered = true
				r.queue(p, p.ids)
			default:
				r.handle(p, o, maxTokens)
			}
		},
	}
}

// request returns a function that makes one request, about size bytes of text, with what has been learned so far.
func (r *run) request(ctx context.Context, size, maxTokens int, prompt func() work.Task) func() work.Outcome {
	refused := slices.Clone(r.result.Dropped)
	return func() (o work.Outcome) {
		if size > tool.MaxPrompt {
			o.Err = fault.New(fault.ContextFull, "A prompt would be over the limit of %d MiB.", tool.MaxPrompt>>20)
			return o
		}
		t := prompt()
		t.Defaults.MaxTokens = &maxTokens
		t.Optional = slices.DeleteFunc(t.Optional, func(f chat.Field) bool { return slices.Contains(refused, f.Name) })
		o = r.runner.RunOnce(ctx, t)
		o.Text = settings.Redact(o.Text, r.runner.Config().Key)
		return o
	}
}

// queue puts some records ahead of all that are waiting, in the same pass and state as p.
func (r *run) queue(p piece, groups ...records.Piece) {
	for _, ids := range slices.Backward(groups) {
		if len(ids) > 0 {
			r.waiting = append(r.waiting, piece{ids, p.pass, p.isRetry, p.halvings})
		}
	}
}

func (r *run) queueHalves(p piece) {
	first, second := r.m.set.Halve(p.ids)
	r.queue(p, first, second)
}

// handle deals with how the request for a piece went. Records that get no verdict are missed.
func (r *run) handle(p piece, o work.Outcome, maxTokens int) {
	if o.Filtered() {
		r.handleFiltered(p, o)
		return
	}
	if (o.ContextFull() || o.Unfinished()) && !r.halvingIsFutile {
		queued := r.shrink(p, o, maxTokens)
		if queued {
			return
		}
	}
	onlySuspected := o.PromptTruncated && o.Err == nil
	switch {
	case o.ContextFull() && !onlySuspected && r.halvingIsFutile:
		r.giveUp(p, o, "")
		r.fail(fault.New(fault.ContextFull, "The worker cannot hold even the smallest piece."))
	case o.ContextFull() && !onlySuspected:
		r.giveUp(p, o, "Some records are too long for one prompt or for the worker's context, even alone.")
	case o.Thought && o.Err.Has(fault.TokensUsedUp) && r.readable > 0: // It has coped with other records.
		r.giveUp(p, o, "About some records, the worker thought until it had used up max_tokens.")
	case o.Err != nil && !o.Err.Has(fault.NoAnswer):
		r.giveUp(p, o, "")
		r.fail(o.Err)
	default:
		r.handleReply(p, o)
	}
}

// handleReply keeps what a reply says, and asks once more about the rest.
func (r *run) handleReply(p piece, o work.Outcome) {
	var parsed parsedReply
	if o.Err == nil {
		parsed = r.m.kind.parse(p, o.Reply)
	}
	r.consecutiveFailures = 0
	r.result.Note("%s", parsed.note)
	r.noteWarnings(o)
	if o.Unfinished() {
		r.result.Note("An answer was cut, and a smaller piece would not help. Raise max_tokens.")
	} else {
		r.answered++
		r.probing = false
		r.largestOK = max(r.largestOK, r.m.set.Size(p.ids))
	}
	if parsed.slipped && len(p.ids) > 1 {
		r.queue(p, slices.Collect(slices.Chunk(p.ids, 1))...)
		return
	}
	r.countReadable(p, parsed, o)
	if parsed.damaged && !p.isRetry && !o.Unfinished() {
		r.retryDamaged(p)
		return
	}

	left := r.keep(p, parsed.verdicts, o)
	switch {
	case len(left) == 0:
		r.done++
	case !p.isRetry:
		p.isRetry = true
		r.queue(p, left)
	default:
		r.giveUp(p, work.Outcome{}, "Asked twice, the worker gave no readable answer for some records.")
	}
}

// noteWarnings notes what is doubtful about one reply. What holds for all of them is noted once, at the end.
func (r *run) noteWarnings(o work.Outcome) {
	for _, warning := range (chat.Reply{Finish: o.Finish, PromptTruncated: o.PromptTruncated}).Warnings() {
		r.result.Note("%s", warning)
	}
}

// keep stores the verdicts of a reply, and returns the records of p that have none.
func (r *run) keep(p piece, verdicts []verdict, o work.Outcome) (left records.Piece) {
	if verdicts == nil {
		return p.ids
	}
	for _, v := range verdicts {
		r.m.kind.store(v)
	}
	if o.Unfinished() && r.m.format.verbatim {
		r.result.Finish = o.Finish
	}
	// What is doubted goes into this result, with its note, but into no later one.
	if !o.PromptTruncated && (r.m.format.perRecord || slices.Contains(plainEnds, o.Finish)) {
		r.journal.add(r.m, verdicts, r.runner.Spent())
	}
	if !r.m.format.perRecord {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.ids), func(id int32) bool {
		return slices.ContainsFunc(verdicts, func(v verdict) bool { return v.first == id })
	})
}

// countReadable stops a map whose worker is never understood, before all of it has been paid for twice.
func (r *run) countReadable(p piece, parsed parsedReply, o work.Outcome) {
	if parsed.verdicts != nil {
		r.readable++
		return
	}
	r.unreadable++
	if r.firstUnreadable == "" || r.unreadable == 1 {
		r.firstUnreadable = o.Text
	}
	if r.readable > 0 || r.unreadable < maxUnreadable {
		return
	}
	r.stopped = true
	r.fail(r.errUnreadable())
	if p.pass != firstPass {
		r.result.Note("Those replies were to check the labels. With review: 0, the same call takes them unchecked.")
	}
}

func (r *run) errUnreadable() *fault.Error {
	if r.m.spec.isPatch() {
		const text = "None of the worker's %d replies had just one whole code block. One was %s."
		return fault.New(cause.NoCodeBlock, text, r.unreadable, fault.Quote(r.firstUnreadable))
	}
	const text = "None of the worker's %d replies could be read as a result. One was %s."
	return fault.New(cause.Unreadable, text, r.unreadable, fault.Quote(r.firstUnreadable))
}

// retryDamaged asks for a damaged text again, in halves if it has a good place to cut. A short paragraph
// has none, as its length was not the trouble. Nor has a declaration, of which a worker would complete each half.
func (r *run) retryDamaged(p piece) {
	p.isRetry = true
	worst := records.InsideFence
	if r.m.spec.isPatch() {
		worst = records.BetweenRecords
	} else if r.m.set.Size(p.ids) <= shortParagraph {
		worst = records.BetweenParagraphs
	}
	mayStartHalf := func(id int32) bool { return r.m.set.Records[id].Boundary <= worst }
	if slices.ContainsFunc(p.ids[1:], mayStartHalf) {
		r.queueHalves(p)
	} else {
		r.queue(p, p.ids)
	}
}

// handleFiltered narrows a piece down to what a content filter objects to.
func (r *run) handleFiltered(p piece, o work.Outcome) {
	r.filtered++
	switch {
	case r.filtered >= maxFiltered && r.answered == 0:
		r.giveUp(p, o, "")
		r.fail(fault.New(fault.Filtered, "The provider's content filter refused all of %d requests.", maxFiltered))
		r.stopped = true
	case len(p.ids) > 1:
		r.queueHalves(p)
	default:
		r.giveUp(p, o, "The provider's content filter refused some records.")
	}
}

// giveUp ends the work on a piece, and notes why. The start of an answer was paid for, and goes into the result.
func (r *run) giveUp(p piece, o work.Outcome, why string) {
	r.done++
	if why != "" && p.pass == firstPass { // In a later pass, the records keep the verdicts that they have.
		r.result.Note("%s They are in missed, which you can pass as files.", why)
	}
	isOfUse := r.m.format.verbatim && !r.m.spec.isPatch() // Half a declaration cannot go into a patch.
	if isOfUse && !o.PromptTruncated && strings.TrimSpace(o.Text) != "" {
		v := pieceVerdict(p.ids, strings.TrimSpace(o.Text))
		v.partial = true
		r.m.kind.store(v)
		r.result.Note("For some missed lines, content has the start of an answer.")
	}
}

// fail keeps the error that matters most, and stops the map if more requests would fail too.
func (r *run) fail(err *fault.Error) {
	if r.result.Err == nil || err.Cause.Permanent() && !r.result.Err.Cause.Permanent() {
		r.result.Err = err
	}
	r.consecutiveFailures++
	if r.consecutiveFailures >= maxConsecutiveFailures || err.Cause.Permanent() || err.Cause == fault.RateLimited {
		r.stopped = true
	}
	if err.Cause.Permanent() && err.Cause != fault.OverBudget { // Past the budget, those are paid for already.
		r.cancelRunning(func(*piece) bool { return true })
	}
}

// cancelRunning cancels the requests for some pieces, which go back to wait.
func (r *run) cancelRunning(which func(*piece) bool) {
	for p, cancel := range r.running {
		if which(p) {
			cancel()
			delete(r.running, p)
		}
	}
}
