// Package memory keeps the work in flight within the server's limits.
//
// A call's account goes with its context, since running out ends that context.
// So whoever is about to keep many bytes says so, and has nothing more to handle.
package memory

import (
	"context"
	"runtime/debug"
	"sync"

	"thinking-agent-mcp/internal/fault"
)

const (
	maxCalls = 1024      // In flight, jobs included.
	maxBytes = 256 << 20 // Of all their prompts and answers.
	much     = 32 << 20
)

// A Ledger has the accounts of all calls. Its zero value is ready for use.
type Ledger struct {
	mu    sync.Mutex
	calls int
	bytes int
	usual int // The collector's setting, while it is changed.
}

// add changes the total. Go lets the heap double between collections, which is
// much when much is held, so then it collects sooner. The caller holds l.mu.
func (l *Ledger) add(bytes int) {
	before := l.bytes
	l.bytes += bytes
	if before < much && l.bytes >= much {
		l.usual = debug.SetGCPercent(50)
	}
	if before >= much && l.bytes < much {
		debug.SetGCPercent(l.usual)
	}
}

// An Account is one call's share.
type Account struct {
	ledger   *Ledger
	bytes    int
	reserved int // The part of bytes that is not yet in use.
	end      context.CancelCauseFunc
}

// Open returns an account, which must be closed, or a fault if there are too many already.
func (l *Ledger) Open() (*Account, *fault.Fault) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.calls == maxCalls {
		return nil, fault.New(fault.ServerBusy, "The server is at its limit of %d calls in flight.", maxCalls)
	}
	l.calls++
	return &Account{ledger: l, end: func(error) {}}, nil
}

// Close gives back all that the call has held.
func (a *Account) Close() {
	a.end(nil)
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	a.ledger.add(-a.bytes)
	a.ledger.calls--
}

type accountKey struct{}

// Bind returns the context in which Hold and Reserve draw on this account.
func (a *Account) Bind(ctx context.Context) context.Context {
	ctx, a.end = context.WithCancelCause(ctx)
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
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	drawn := min(forNow, a.reserved)
	more := forNow - drawn + forLater
	if a.ledger.bytes+more > maxBytes {
		const text = "The server is at its limit of %d MiB for the prompts and answers in flight."
		a.end(fault.New(fault.ServerBusy, text, maxBytes>>20))
		return
	}
	a.ledger.add(more)
	a.bytes += more
	a.reserved += forLater - drawn
}
