package memory_test

import (
	"testing"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	. "thinking-agent-mcp/internal/rig"
)

func TestWhatIsReservedCannotBeTakenByAnother(t *testing.T) {
	var limiter memory.Limiter
	first, _ := limiter.Open()
	second, _ := limiter.Open()
	early, late := first.Bind(t.Context()), second.Bind(t.Context())
	memory.Reserve(early, 200*MiB)
	memory.Hold(late, 56*MiB)
	memory.Hold(early, 200*MiB)
	Equal(t, early.Err(), nil)
	Equal(t, late.Err(), nil)
	memory.Hold(late, 1)
	Equal(t, early.Err(), nil)
	Equal(t, fault.FromContext(late).Cause, fault.ServerBusy)

	second.Close()
	memory.Hold(early, 56*MiB)
	Equal(t, early.Err(), nil)
	memory.Hold(early, 1)
	Mentions(t, fault.FromContext(early).Text, "256 MiB")
}

func TestTheLimitOnCalls(t *testing.T) {
	var limiter memory.Limiter
	var last *memory.Account
	for range 1024 {
		last, _ = limiter.Open()
	}
	_, busy := limiter.Open()
	Mentions(t, busy.Text, "1024")
	last.Close()
	_, busy = limiter.Open()
	Equal(t, busy, nil)
}
