package fault_test

import (
	"context"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

func TestShorteningNeverShowsHalfAKey(t *testing.T) {
	for n := range len(rig.Key) {
		rig.Lacks(t, fault.Shorten(rig.Key, n)+fault.Shorten("it is "+rig.Key, n+6), rig.Key[:11])
	}
	rig.Equal(t, fault.Shorten("it is long", 8), "it is …")
	rig.Equal(t, fault.Shorten(strings.Repeat("1234567890", 30), 200), "1234567890…")
	rig.Equal(t, fault.Quote(" 字\n字 "), "“字 字”")
	rig.Equal(t, fault.JoinFirst([]string{"a", "b", "c"}, 2), "a, b, and 1 more")
}

func TestWhyAContextEnded(t *testing.T) {
	ctx, end := context.WithCancelCause(t.Context())
	rig.Equal(t, fault.FromContext(ctx), nil)
	end(fault.New(fault.Timeout, "Late by %d.", 3))
	rig.Equal(t, fault.FromContext(ctx).Error(), "Late by 3.")
	ctx, end = context.WithCancelCause(t.Context())
	end(nil)
	rig.True(t, fault.FromContext(ctx).Has(fault.Interrupted))
}

func TestAPanicBecomesAnError(t *testing.T) {
	rig.Equal(t, fault.Recover(func() {}), nil)
	rig.Equal(t, *fault.Recover(func() { panic("oops") }), fault.Error{Cause: fault.Bug, Text: "The server failed: “oops”."})
}

func TestProblemsBecomeOneError(t *testing.T) {
	var problems fault.List
	rig.Equal(t, problems.Err(), nil)
	for n := range 25 {
		problems.Add("problem %d", n)
	}
	rig.WantError(t, problems.Err(), fault.BadArguments, "problem 0; problem 1;", "problem 19; and 5 more.")
	rig.Equal(t, len(problems.Err().Details), 21)
}

func TestWhichCausesPass(t *testing.T) {
	for cause, want := range map[fault.Cause][2]bool{
		fault.RateLimited: {true, false}, fault.NoCredit: {false, true}, fault.OverBudget: {false, true}, fault.Refused: {false, false},
	} {
		rig.Equal(t, [2]bool{cause.Temporary(), cause.Permanent()}, want, cause)
	}
}
