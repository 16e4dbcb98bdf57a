// Package jobs lets work outlive the call that began it, and a result pass the
// client's limit on size. Either way the reply has a handle, "next", which
// leads to the rest. It knows nothing of what the work is.
package jobs

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

const (
	keepFor = time.Hour
	maxKept = 256 << 20 // Bytes of finished jobs.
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

type Work struct {
	Run      func(context.Context) Reply
	Progress fmt.Stringer
	Release  func() // Called once, when the work no longer counts as in flight.
}

type job struct {
	progress fmt.Stringer
	id       string
	stop     context.CancelCauseFunc
	done     chan struct{} // Closed once result is set.
	result   Reply
	paging   sync.Once
	pages    []string
	expires  *time.Timer
}

// A Store has the jobs that a handle can lead to.
type Store struct {
	WaitTool string // The name of the tool that takes a handle.

	mu       sync.Mutex
	jobs     map[string]*job
	finished []*job // Oldest first.
	kept     int    // Their bytes.
	handles  int
}

// Start does the work, and replies within the limits. The caller must call
// sent once the reply has been written.
func (s *Store) Start(ctx context.Context, limits Limits, w Work) (r Reply, sent func()) {
	if limits == (Limits{}) {
		return w.Run(ctx), w.Release
	}
	j := &job{progress: w.Progress, done: make(chan struct{})}
	var jobCtx context.Context
	jobCtx, j.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		defer close(j.done)
		defer j.stop(nil)
		j.result = w.Run(jobCtx)
	}()
	if !j.await(ctx, limits.Wait) && ctx.Err() == nil {
		s.add(j)
		go func() {
			<-j.done
			w.Release()
			s.keep(j)
		}()
		return s.running(j), func() {}
	}
	j.stop(context.Cause(ctx)) // Nobody has a handle, so the work ends with its call.
	if <-j.done; ctx.Err() != nil || limits.Page == 0 || len(j.result.Text) <= limits.Page {
		return j.result, w.Release
	}
	s.add(j)
	s.keep(j)
	r, _ = s.page(j, 0, limits.Page)
	return r, w.Release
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
	s.mu.Lock()
	j := s.jobs[id]
	s.mu.Unlock()
	if j == nil || err != nil {
		return Reply{}, false
	}
	if w.Follow(j.progress); w.Cancel {
		j.stop(fault.New(fault.Cancelled, "The job was cancelled, and this is what it had."))
		<-j.done
	}
	switch {
	case j.await(ctx, w.Wait):
		return s.page(j, page, w.Page)
	case ctx.Err() == nil || context.Cause(ctx) == w.Leave:
		return s.running(j), true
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

func (s *Store) running(j *job) Reply {
	return Reply{Log: []slog.Attr{slog.String("job", j.id)}, Text: string(wire.Encode(struct {
		Success  bool     `json:"success"`
		Status   string   `json:"status"`
		Progress string   `json:"progress"`
		Next     string   `json:"next"`
		Notes    []string `json:"notes"`
	}{true, "running", j.progress.String(), s.handle(j, 0), []string{"Not done yet. Call " + s.WaitTool + " with this next; do not start the work again."}}))}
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
	if n+1 < len(j.pages) { // At the front, since a client that still cuts does so at the end or in the middle.
		r.Text = fmt.Sprintf(`{"page":"%d of %d; call %s with next for more","next":%q,%s`, n+1, len(j.pages), s.WaitTool, s.handle(j, n+1), r.Text[1:])
	}
	return r, true
}

// handle returns a new handle each time, since clients stop a model that repeats a call.
func (s *Store) handle(j *job, page int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handles++
	return fmt.Sprintf("%s-%d-%d", j.id, page, s.handles)
}

func (s *Store) add(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs == nil {
		s.jobs = map[string]*job{}
	}
	for j.id == "" || s.jobs[j.id] != nil {
		j.id = strings.ToLower(rand.Text()[:6]) // Random, so that a handle from before a restart leads nowhere.
	}
	s.jobs[j.id] = j
}

// keep starts the clock on a finished job, and makes room for it.
func (s *Store) keep(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j.expires = time.AfterFunc(keepFor, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.forget(j)
	})
	s.finished, s.kept = append(s.finished, j), s.kept+len(j.result.Text)
	for s.kept > maxKept && s.finished[0] != j {
		s.forget(s.finished[0])
	}
}

// forget drops a finished job. Its caller holds s.mu.
func (s *Store) forget(j *job) {
	if i := slices.Index(s.finished, j); i >= 0 {
		j.expires.Stop()
		delete(s.jobs, j.id)
		s.finished, s.kept = slices.Delete(s.finished, i, i+1), s.kept-len(j.result.Text)
	}
}

// Close stops every job. They live in memory, and end with the server.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		j.stop(nil)
	}
}
