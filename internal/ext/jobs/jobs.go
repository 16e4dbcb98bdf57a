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

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/chain"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

// Timeout is the default timeout of a call that can become a job.
const Timeout = time.Hour

// Limits are the longest wait and the largest result that the client accepts. Zero means no limit.
type Limits struct {
	Wait time.Duration
	Page int
}

// A job is a call that a handle can lead to.
type job struct {
	id       string
	progress atomic.Pointer[fmt.Stringer]
	cancel   context.CancelCauseFunc
	done     chan struct{} // Closed once output is set.
	output   tool.Output
	paginate sync.Once
	pages    []string
	step     *chain.Step // If not nil, this is no job but a kept step, and only id is set.
}

func newJob(cancel context.CancelCauseFunc) *job {
	return &job{id: newID(), cancel: cancel, done: make(chan struct{})}
}

// newID returns a random id, so that a handle from before a restart leads nowhere.
func newID() string { return strings.ToLower(rand.Text()[:8]) }

// String returns the job's progress.
func (j *job) String() string {
	if progress := j.progress.Load(); progress != nil {
		return (*progress).String()
	}
	return "waiting"
}

// A Store holds the jobs that are running, and those that have finished lately.
type Store struct {
	WaitTool string // The name of the tool that takes a handle.
	Log      *slog.Logger

	mu       sync.Mutex
	running  map[string]*job
	watchers sync.WaitGroup // One for each running job, until its end has been logged.
	finished Cache[*job]
	handles  atomic.Int64
}

// Wrap returns a tool that does what t does, but always replies within the limits.
func (s *Store) Wrap(t tool.Tool, limits Limits) tool.Tool {
	if limits == (Limits{}) {
		return t
	}
	wrapped := t
	wrapped.Run = func(ctx context.Context, call tool.Call) tool.Output { return s.run(ctx, t, call, limits) }
	return wrapped
}

func (s *Store) run(ctx context.Context, t tool.Tool, call tool.Call, limits Limits) tool.Output {
	began := time.Now()
	jobCtx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	j := newJob(cancel)
	call.ReportProgress(j)
	call.ReportProgress = func(progress fmt.Stringer) { j.progress.Store(&progress) }
	if limits.Wait > 0 {
		call.Timeout = Timeout
	}
	go func() {
		defer close(j.done)
		defer cancel(nil)
		j.output = t.Run(jobCtx, call)
	}()

	ended := j.await(ctx, limits.Wait)
	if !ended && ctx.Err() == nil {
		s.watch(j, began)
		return s.stillRunning(j)
	}
	cancel(context.Cause(ctx)) // Nobody has a handle, so the work ends with its call.
	<-j.done
	if ctx.Err() != nil || limits.Page == 0 || len(j.output.Text) <= limits.Page {
		return j.output
	}
	s.finished.Put(j.id, j, len(j.output.Text))
	first, _ := s.page(j, 0, limits.Page)
	first.Release = j.output.Release
	return first
}

// watch registers a running job, and logs what it cost when it ends, since nobody may ever ask for it.
func (s *Store) watch(j *job, began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = map[string]*job{}
	}
	s.running[j.id] = j
	s.watchers.Go(func() {
		<-j.done
		if j.output.Release != nil {
			j.output.Release()
		}
		line := []slog.Attr{slog.String("job", j.id), slog.Int64("ms", time.Since(began).Milliseconds())}
		s.Log.LogAttrs(context.Background(), slog.LevelInfo, "job ended", append(line, j.output.Log...)...)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, j.id)
		s.finished.Put(j.id, j, len(j.output.Text))
	})
}

// find returns the job and the page that a handle leads to. The job is nil if there is none.
func (s *Store) find(handle string) (j *job, page int) {
	id, rest, _ := strings.Cut(strings.TrimSpace(handle), "-")
	number, _, _ := strings.Cut(rest, "-")
	page, err := strconv.Atoi(number)
	if err != nil {
		return nil, 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if j := s.running[id]; j != nil {
		return j, page
	}
	return s.finished.Get(id), page
}

// A Wait asks for what a handle leads to.
type Wait struct {
	Limits
	Handle         string
	Cancel         bool
	ReportProgress func(fmt.Stringer)
}

// Wait replies within the limits, and reports whether the handle is known.
// If ctx ends first, the job is stopped: the user has pressed stop, or the server is shutting down.
func (s *Store) Wait(ctx context.Context, w Wait) (output tool.Output, known bool) {
	j, page := s.find(w.Handle)
	if j == nil || j.step != nil {
		return output, false
	}
	w.ReportProgress(j)
	if w.Cancel {
		j.cancel(fault.New(cause.Cancelled, "The job was cancelled, and this is what it had."))
		<-j.done
	}
	ended := j.await(ctx, w.Wait)
	if ended {
		return s.page(j, page, w.Page)
	}
	if ctx.Err() == nil {
		return s.stillRunning(j), true
	}
	j.cancel(nil)
	<-j.done
	return s.whole(j), true // There will be no further call, so this one gets all that there is.
}

func (s *Store) whole(j *job) tool.Output {
	return tool.Output{Text: j.output.Text, Failed: j.output.Failed, Log: []slog.Attr{slog.String("job", j.id)}}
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

// stillRunning returns the reply for a job that has not ended.
func (s *Store) stillRunning(j *job) tool.Output {
	type status struct {
		Success  bool     `json:"success"`
		Status   string   `json:"status"`
		Progress string   `json:"progress"`
		Next     string   `json:"next"`
		Notes    []string `json:"notes"`
	}
	note := "Not done yet. Call " + s.WaitTool + " with this next; do not start the work again."
	text := wire.Encode(status{true, "running", j.String(), s.handle(j, 0), []string{note}})
	return tool.Output{Text: string(text), Log: []slog.Attr{slog.String("job", j.id)}}
}

// A pageLabel has the members that open every page but the last. They come
// first, since a client that still cuts does so at the end or in the middle.
type pageLabel struct {
	Page string `json:"page"`
	Next string `json:"next"`
}

// page returns page n of a finished job, and reports whether there is one.
func (s *Store) page(j *job, n, size int) (output tool.Output, exists bool) {
	j.paginate.Do(func() { j.pages = paginate(j.output.Text, size) })
	if n >= len(j.pages) {
		return output, false
	}
	output = s.whole(j)
	output.Text = j.pages[n]
	if n == 0 {
		output.Log = append(output.Log, j.output.Log...)
	}
	if n+1 < len(j.pages) {
		words := fmt.Sprintf("%d of %d; call %s with next for more", n+1, len(j.pages), s.WaitTool)
		label := wire.Encode(pageLabel{words, s.handle(j, n+1)})
		output.Text = string(wire.Merge(label, []byte(output.Text)))
	}
	return output, true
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
		j.cancel(nil)
	}
	s.watchers.Wait()
}
