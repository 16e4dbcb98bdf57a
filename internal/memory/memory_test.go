package memory_test

import (
	"testing"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/rig"
)

func TestWhatIsReservedCannotBeTakenByAnother(t *testing.T) {
	var limiter memory.Limiter
	first, _ := limiter.Open()
	second, _ := limiter.Open()
	early, late := first.Bind(t.Context()), second.Bind(t.Context())
	memory.Reserve(early, 200*rig.MiB)
	memory.Hold(late, 56*rig.MiB)
	memory.Hold(early, 200*rig.MiB)
	rig.Equal(t, early.Err(), nil)
	rig.Equal(t, late.Err(), nil)
	memory.Hold(late, 1)
	rig.Equal(t, early.Err(), nil)
	rig.Equal(t, fault.FromContext(late).Cause, fault.ServerBusy)

	second.Close()
	memory.Hold(early, 56*rig.MiB)
	rig.Equal(t, early.Err(), nil)
	memory.Hold(early, 1)
	rig.Mentions(t, fault.FromContext(early).Text, "256 MiB")
}

func TestTheLimitOnCalls(t *testing.T) {
	var limiter memory.Limiter
	var last *memory.Account
	for range 1024 {
		last, _ = limiter.Open()
	}
	_, busy := limiter.Open()
	rig.Mentions(t, busy.Text, "1024")
	last.Close()
	_, busy = limiter.Open()
	rig.Equal(t, busy, nil)
}
