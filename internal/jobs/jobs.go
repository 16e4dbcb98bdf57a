// Package jobs lets work outlive the call that began it, and a result pass the
// client's limit on size. Either way the reply has a handle, "next", which
// leads to the rest. It knows nothing of what the work is.
package jobs

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// A Reply is one JSON object for the caller.
type Reply struct {
	Text   string
	Failed bool
	Log    []slog.Attr
}

// Limits are what the client will put up with. Zero means none.
type Limits struct {
	Wait time.Duration
	Page int
}

// Work is anything that may become a job.
type Work struct {
	Run      func(context.Context) Reply
	Progress fmt.Stringer
	Release  func() // Called once, when the work no longer counts as in flight.
}

type job struct {
	id       string
	progress fmt.Stringer
	stop     context.CancelCauseFunc
	done     chan struct{} // Closed once result is set.
	result   Reply
	paging   sync.Once
	pages    []string
}

// A Store has the jobs that a handle can lead to.
type Store struct {
	WaitTool string // The name of the tool that takes a handle.
	Log      *slog.Logger

	mu       sync.Mutex
	running  map[string]*job
	ending   sync.WaitGroup // Counts those, until their end has been logged.
	finished shelf[*job]
	journals shelf[[]byte]
	handles  atomic.Int64
}

// Start does the work, and replies within the limits. The caller must call
// sent once the reply has been written.
func (s *Store) Start(ctx context.Context, limits Limits, w Work) (r Reply, sent func()) {
	if limits == (Limits{}) {
		return w.Run(ctx), w.Release
	}
	began := time.Now()
	id := strings.ToLower(rand.Text()[:8]) // Random, so that a handle from before a restart leads nowhere.
	jobCtx, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	j := &job{id: id, progress: w.Progress, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		defer stop(nil)
		j.result = w.Run(jobCtx)
	}()

	ended := j.await(ctx, limits.Wait)
	if !ended && ctx.Err() == nil {
		s.adopt(j, began, w.Release)
		return s.notYet(j), func() {}
	}
	stop(context.Cause(ctx)) // Nobody has a handle, so the work ends with its call.
	<-j.done
	if ctx.Err() != nil || limits.Page == 0 || len(j.result.Text) <= limits.Page {
		return j.result, w.Release
	}
	s.finished.put(id, j, len(j.result.Text))
	r, _ = s.page(j, 0, limits.Page)
	return r, w.Release
}

// adopt sees a job to its end, for which nobody may ever ask. So it logs what the job cost.
func (s *Store) adopt(j *job, began time.Time, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = map[string]*job{}
	}
	s.running[j.id] = j
	s.ending.Go(func() {
		<-j.done
		release()
		line := []slog.Attr{slog.String("job", j.id), slog.Int64("ms", time.Since(began).Milliseconds())}
		s.Log.LogAttrs(context.Background(), slog.LevelInfo, "job ended", append(line, j.result.Log...)...)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, j.id)
		s.finished.put(j.id, j, len(j.result.Text))
	})
}

func (s *Store) find(id string) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j := s.running[id]; j != nil {
		return j
	}
	return s.finished.get(id)
}

// A Wait asks for what a handle leads to.
type Wait struct {
	Limits
	Handle string
	Cancel bool
	Follow func(progress fmt.Stringer)
	Leave  error // If the wait's context ends for this cause, the job runs on.
}

// Wait replies within the limits, or reports that the handle is unknown.
func (s *Store) Wait(ctx context.Context, w Wait) (r Reply, known bool) {
	id, rest, _ := strings.Cut(strings.TrimSpace(w.Handle), "-")
	number, _, _ := strings.Cut(rest, "-")
	page, err := strconv.Atoi(number)
	j := s.find(id)
	if j == nil || err != nil {
		return Reply{}, false
	}
	w.Follow(j.progress)
	if w.Cancel {
		j.stop(fault.New(fault.Cancelled, "The job was cancelled, and this is what it had."))
		<-j.done
	}
	ended := j.await(ctx, w.Wait)
	if ended {
		return s.page(j, page, w.Page)
	}
	if ctx.Err() == nil || context.Cause(ctx) == w.Leave {
		return s.notYet(j), true
	}
	j.stop(nil) // The server is shutting down, so this last reply gets all that there is.
	<-j.done
	return j.result, true
}

// await reports whether the job ends before ctx does, and within wait.
func (j *job) await(ctx context.Context, wait time.Duration) bool {
	var timeUp <-chan time.Time
	if wait > 0 {
		timeUp = time.After(wait)
	}
	select {
	case <-j.done:
		return true
	case <-timeUp:
	case <-ctx.Done():
	}
	return false
}

// status is the reply for a job that is still running.
type status struct {
	Success  bool     `json:"success"`
	Status   string   `json:"status"`
	Progress string   `json:"progress"`
	Next     string   `json:"next"`
	Notes    []string `json:"notes"`
}

func (s *Store) notYet(j *job) Reply {
	note := "Not done yet. Call " + s.WaitTool + " with this next; do not start the work again."
	text := wire.Encode(status{true, "running", j.progress.String(), s.handle(j, 0), []string{note}})
	return Reply{Text: string(text), Log: []slog.Attr{slog.String("job", j.id)}}
}

// A pageLabel has the members that open every page but the last. They come
// first, since a client that still cuts does so at the end or in the middle.
type pageLabel struct {
	Page string `json:"page"`
	Next string `json:"next"`
}

func (s *Store) page(j *job, n, size int) (Reply, bool) {
	j.paging.Do(func() { j.pages = paginate(j.result.Text, size) })
	if n >= len(j.pages) {
		return Reply{}, false
	}
	r := Reply{Text: j.pages[n], Failed: j.result.Failed, Log: []slog.Attr{slog.String("job", j.id)}}
	if n == 0 {
		r.Log = append(r.Log, j.result.Log...)
	}
	if n+1 < len(j.pages) {
		words := fmt.Sprintf("%d of %d; call %s with next for more", n+1, len(j.pages), s.WaitTool)
		label := string(wire.Encode(pageLabel{words, s.handle(j, n+1)}))
		r.Text = strings.TrimSuffix(label, "}") + "," + strings.TrimPrefix(r.Text, "{")
	}
	return r, true
}

// handle returns a new handle each time, since clients stop a model that repeats a call.
func (s *Store) handle(j *job, page int) string {
	return fmt.Sprintf("%s-%d-%d", j.id, page, s.handles.Add(1))
}

// Close stops every job, and waits for their lines in the log. Jobs end with the server.
func (s *Store) Close() {
	s.mu.Lock()
	running := slices.Collect(maps.Values(s.running))
	s.mu.Unlock()
	for _, j := range running {
		j.stop(nil)
	}
	s.ending.Wait()
}
