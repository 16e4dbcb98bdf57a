package jobs

import (
	"sync/atomic"

	"thinking-agent-mcp/internal/fault"
)

const (
	maxCalls = 1024      // In flight, jobs included.
	maxBytes = 256 << 20 // Of all their prompts and answers.
)

// A Ledger keeps the work in flight within the server's limits.
type Ledger struct{ calls, bytes atomic.Int64 }

// An Account is one call's share. It must be closed.
type Account struct {
	ledger *Ledger
	bytes  atomic.Int64
}

// Open returns an account, and a fault if there are too many already.
func (l *Ledger) Open() (*Account, *fault.Fault) {
	if l.calls.Add(1) > maxCalls {
		return &Account{ledger: l}, fault.New(fault.ServerBusy, "The server is at its limit of %d calls in flight.", maxCalls)
	}
	return &Account{ledger: l}, nil
}

// Hold takes memory for as long as the account is open, or returns a fault and takes none.
func (a *Account) Hold(bytes int) *fault.Fault {
	if a.ledger.bytes.Add(int64(bytes)) > maxBytes {
		a.ledger.bytes.Add(-int64(bytes))
		return fault.New(fault.ServerBusy, "The server is at its limit of %d MiB for the prompts and answers in flight.", maxBytes>>20)
	}
	a.bytes.Add(int64(bytes))
	return nil
}

func (a *Account) Close() {
	a.ledger.bytes.Add(-a.bytes.Load())
	a.ledger.calls.Add(-1)
}
