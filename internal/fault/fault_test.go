package fault_test

import (
	"context"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/fault"
	. "thinking-agent-mcp/internal/rig"
)

func TestShorteningNeverShowsHalfAKey(t *testing.T) {
	for n := range len(Key) {
		Lacks(t, fault.Shorten(Key, n)+fault.Shorten("it is "+Key, n+6), Key[:11])
	}
	Equal(t, fault.Shorten("it is long", 8), "it is …")
	Equal(t, fault.Shorten(strings.Repeat("1234567890", 30), 200), "1234567890…")
	Equal(t, fault.Quote(" 字\n字 "), "“字 字”")
	Equal(t, fault.JoinFirst([]string{"a", "b", "c"}, 2), "a, b, and 1 more")
}

func TestWhyAContextEnded(t *testing.T) {
	ctx, end := context.WithCancelCause(t.Context())
	Equal(t, fault.FromContext(ctx), nil)
	end(fault.New(fault.Timeout, "Late by %d.", 3))
	Equal(t, fault.FromContext(ctx).Error(), "Late by 3.")
	ctx, end = context.WithCancelCause(t.Context())
	end(nil)
	True(t, fault.FromContext(ctx).Has(fault.Interrupted))
}

func TestAPanicBecomesAnError(t *testing.T) {
	Equal(t, fault.Recover(func() {}), nil)
	Equal(t, *fault.Recover(func() { panic("oops") }), fault.Error{Cause: fault.Bug, Text: "The server failed: “oops”."})
}
