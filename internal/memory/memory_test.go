package memory_test

import (
	"testing"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	. "thinking-agent-mcp/internal/rig"
)

func TestWhatIsReservedCannotBeTakenByAnother(t *testing.T) {
	var ledger memory.Ledger
	first, _ := ledger.Open()
	second, _ := ledger.Open()
	early, late := first.Bind(t.Context()), second.Bind(t.Context())
	memory.Reserve(early, 200*MiB)
	memory.Hold(late, 56*MiB)
	memory.Hold(early, 200*MiB)
	Equal(t, []error{early.Err(), late.Err()}, []error{nil, nil})
	memory.Hold(late, 1)
	Equal(t, []any{early.Err(), fault.FromContext(late).Cause}, []any{nil, fault.ServerBusy})

	second.Close()
	memory.Hold(early, 56*MiB)
	Equal(t, early.Err(), nil)
	memory.Hold(early, 1)
	Mentions(t, fault.FromContext(early).Text, "256 MiB")
}

func TestTheLimitOnCalls(t *testing.T) {
	var ledger memory.Ledger
	var last *memory.Account
	for range 1024 {
		last, _ = ledger.Open()
	}
	_, busy := ledger.Open()
	Mentions(t, busy.Text, "1024")
	last.Close()
	_, busy = ledger.Open()
	Equal(t, busy, nil)
}
