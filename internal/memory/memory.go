// Package memory keeps the work in flight within the server's limits.
//
// A call's Account travels in its context. Code that is about to keep many bytes
// calls Hold, which cancels that context if the limit is passed.
package memory

import (
	"context"
	"runtime/debug"
	"sync"

	"thinking-agent-mcp/internal/fault"
)

const (
	maxCalls  = 1024      // In flight, jobs included.
	maxBytes  = 256 << 20 // Of all their prompts and answers.
	largeHeap = 16 << 20
)

// A Limiter counts the calls and bytes in flight. Its zero value is ready for use.
type Limiter struct {
	mu           sync.Mutex
	calls        int
	bytes        int
	oldGCPercent int // The collector's setting, while it is changed.
}

// add changes the total. Go lets the heap double between collections, so add
// makes it collect sooner while the heap is large. The caller holds l.mu.
func (l *Limiter) add(bytes int) {
	before := l.bytes
	l.bytes += bytes
	if before < largeHeap && l.bytes >= largeHeap {
		l.oldGCPercent = debug.SetGCPercent(25)
	}
	if before >= largeHeap && l.bytes < largeHeap {
		debug.SetGCPercent(l.oldGCPercent)
	}
}

// An Account is the memory that one call holds.
type Account struct {
	limiter  *Limiter
	bytes    int
	reserved int // The part of bytes that later Holds may use.
	cancel   context.CancelCauseFunc
}

// Open returns an account, which must be closed, or an error if there are too many already.
func (l *Limiter) Open() (*Account, *fault.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.calls == maxCalls {
		return nil, fault.New(fault.ServerBusy, "The server is at its limit of %d calls in flight.", maxCalls)
	}
	l.calls++
	return &Account{limiter: l, cancel: func(error) {}}, nil
}

// Close releases all that the call has held.
func (a *Account) Close() {
	a.cancel(nil)
	a.limiter.mu.Lock()
	defer a.limiter.mu.Unlock()
	a.limiter.add(-a.bytes)
	a.limiter.calls--
}

type accountKey struct{}

// Bind returns the context in which Hold and Reserve draw on this account.
func (a *Account) Bind(ctx context.Context) context.Context {
	ctx, a.cancel = context.WithCancelCause(ctx)
	return context.WithValue(ctx, accountKey{}, a)
}

// Hold takes memory for the rest of a call. If there is none, it ends ctx.
func Hold(ctx context.Context, bytes int) { take(ctx, bytes, 0) }

// Reserve takes memory now for later Holds, so that work which would not fit ends before it is paid for.
func Reserve(ctx context.Context, bytes int) { take(ctx, 0, bytes) }

func take(ctx context.Context, forNow, forLater int) {
	a, bound := ctx.Value(accountKey{}).(*Account)
	if !bound {
		return
	}
	a.limiter.mu.Lock()
	defer a.limiter.mu.Unlock()
	drawn := min(forNow, a.reserved)
	more := forNow - drawn + forLater
	if a.limiter.bytes+more > maxBytes {
		const text = "The server is at its limit of %d MiB for the prompts and answers in flight."
		a.cancel(fault.New(fault.ServerBusy, text, maxBytes>>20))
		return
	}
	a.limiter.add(more)
	a.bytes += more
	a.reserved += forLater - drawn
}
