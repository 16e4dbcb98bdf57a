package mapper

// The one loop of a map. A reply can be too large, filtered, unreadable,
// misnumbered or damaged, and the fix is always to ask again about less.

import (
	"context"
	"slices"

	"thinking-agent-mcp/internal/chat"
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
)

// A run is a Map under way.
type run struct {
	m       *Map
	outcome work.Outcome
	runner  work.Runner
	journal *Journal

	waiting  []Piece // The last is next, so that halves go ahead of new pieces.
	running  map[*Piece]context.CancelFunc
	done     int // Pieces of the current pass.
	stopped  bool
	rejected []Verdict // See Ending.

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
func (m *Map) Run(ctx context.Context, runner work.Runner, journal *Journal) Result {
	r := &run{
		m:         m,
		runner:    runner,
		journal:   journal,
		running:   map[*Piece]context.CancelFunc{},
		pieceSize: m.Spec.PieceSize,
		maxTokens: *m.Spec.Task.Defaults.MaxTokens,
		readable:  m.reused,
	}
	r.outcome.Notes = slices.Clone(m.Set.Notes)
	r.runPass(ctx, 0, Pass{Unit: "pieces", Pending: m.Kind.Pending})
	pieces := r.done
	if r.outcome.Err == nil && pieces > 0 && r.readable == 0 {
		r.outcome.Err = r.errNoResult()
	}
	for i := 0; i < len(m.Checks) && r.outcome.Err == nil; i++ {
		r.readable = 0
		r.unreadable = 0
		r.runPass(ctx, i+1, m.Checks[i])
	}
	return r.finish(ctx, pieces)
}

// runPass asks about the records of pass n, until each has been answered or given up.
func (r *run) runPass(ctx context.Context, n int, pass Pass) {
	size := r.pieceSize
	if pass.Alone {
		size = 1
	}
	r.done = 0
	r.queue(Piece{Pass: n}, r.m.split(pass.Pending(), size)...)
	// It takes a second request to tell an outage from one that the provider cannot handle.
	concurrency := max(r.runner.Config().Concurrency, 2)
	work.Schedule(concurrency, func() *work.Unit { return r.next(ctx, pass.Unit) })
	if r.outcome.Err == nil && len(r.waiting) > 0 {
		r.outcome.Err = fault.FromContext(ctx)
	}
	if r.outcome.Err == nil && pass.End != nil {
		pass.End()
	}
}

// next returns the work of asking about the next piece, if one may go now.
func (r *run) next(ctx context.Context, unit string) *work.Unit {
	total := r.done + len(r.running) + len(r.waiting)
	progress := Progress{Done: r.done, Total: total, Unit: unit}
	r.m.progress.Store(&progress)
	r.runner.Progress.SetStage("%v, %d tokens spent", progress, r.runner.Spent())
	// One piece finds the size that works for all, where sixteen would each pay to find it.
	mustWait := r.probing && len(r.running) > 0
	if len(r.waiting) == 0 || r.stopped || ctx.Err() != nil || mustWait {
		return nil
	}
	p := r.waiting[len(r.waiting)-1]
	r.waiting = r.waiting[:len(r.waiting)-1]
	if r.pieceSize < r.m.Spec.PieceSize {
		var rest records.Piece
		p.IDs, rest = r.m.Set.Cut(p.IDs, r.pieceSize, r.m.Packing)
		r.queue(p, rest)
	}
	maxTokens := r.maxTokens
	if !r.isWordy && r.m.ReplyTokens != nil {
		maxTokens = min(maxTokens, r.m.ReplyTokens(p.IDs))
	}
	isEstimate := maxTokens < r.maxTokens && r.m.Spec.Task.Explicit.MaxTokens == nil

	ctx, cancel := context.WithCancel(ctx)
	r.running[&p] = cancel
	prompt := func() work.Task { return r.m.Kind.Prompt(p) }
	return &work.Unit{
		Run: r.request(ctx, r.m.Set.Size(p.IDs), maxTokens, prompt),
		Done: func(o work.Outcome) {
			_, wanted := r.running[&p]
			delete(r.running, &p)
			cancel()
			r.outcome.AddCost(o.Reply)
			if o.Err == nil || o.Err.Has(fault.TokensUsedUp) {
				r.mostTaken = max(r.mostTaken, maxTokens)
			}
			switch {
			// Usage comes last, and only it shows that a prompt was truncated.
			// So a reply that we cancelled before then may be about half a piece.
			case !wanted && (o.Err != nil || o.Usage == nil):
				r.queue(p, p.IDs)
			case isEstimate && o.Cut() && !o.ContextFull():
				r.isWordy = true
				r.queue(p, p.IDs)
			case r.mayRaise(o, maxTokens):
				r.maxTokens = max(r.maxTokens, 2*maxTokens)
				r.queue(p, p.IDs)
			case r.wasRaisedTooFar(o, maxTokens):
				r.maxTokens = r.mostTaken
				r.wasLowered = true
				r.queue(p, p.IDs)
			default:
				r.handle(p, o, maxTokens)
			}
		},
	}
}

// request returns a function that makes one request, about size bytes of text, with what has been learned so far.
func (r *run) request(ctx context.Context, size, maxTokens int, prompt func() work.Task) func() work.Outcome {
	refused := slices.Clone(r.outcome.Dropped)
	return func() (o work.Outcome) {
		if size > tool.MaxPrompt {
			o.Err = fault.New(fault.ContextFull, "A prompt would be over the limit of %d MiB.", tool.MaxPrompt>>20)
			return o
		}
		t := prompt()
		t.Defaults.MaxTokens = &maxTokens
		t.Optional = slices.DeleteFunc(t.Optional, func(f chat.Field) bool { return slices.Contains(refused, f.Name) })
		o = r.runner.RunOnce(ctx, t)
		provider := r.runner.Config()
		o.Text = settings.NewSecrets(provider.Key, provider.Headers).Redact(o.Text)
		return o
	}
}

// queue puts some records ahead of all that are waiting, in the same pass and state as p.
func (r *run) queue(p Piece, groups ...records.Piece) {
	for _, ids := range slices.Backward(groups) {
		if len(ids) > 0 {
			p.IDs = ids
			r.waiting = append(r.waiting, p)
		}
	}
}

func (r *run) queueHalves(p Piece) {
	first, second := r.m.Set.Halve(p.IDs)
	r.queue(p, first, second)
}

// fail keeps the error that matters most, and stops the map if more requests would fail too.
func (r *run) fail(err *fault.Error) {
	if r.outcome.Err == nil || err.Cause.Permanent() && !r.outcome.Err.Cause.Permanent() {
		r.outcome.Err = err
	}
	r.consecutiveFailures++
	if r.consecutiveFailures >= maxConsecutiveFailures || err.Cause.Permanent() || err.Cause == fault.RateLimited {
		r.stopped = true
	}
	if err.Cause.Permanent() && err.Cause != fault.OverBudget { // Past the budget, those are paid for already.
		r.cancelRunning(func(*Piece) bool { return true })
	}
}

// cancelRunning cancels the requests for some pieces, which go back to wait.
func (r *run) cancelRunning(which func(*Piece) bool) {
	for p, cancel := range r.running {
		if which(p) {
			cancel()
			delete(r.running, p)
		}
	}
}
