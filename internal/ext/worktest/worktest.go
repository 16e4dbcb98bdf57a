// Package worktest adds to package rig what the extension's tests need: a way to
// run tasks, and scripted workers for maps. It is no part of the server.
package worktest

import (
	"cmp"
	"testing"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/tool"
)

type Task = work.Task

// A Bench runs tasks in the test's own process, against a scripted provider.
type Bench struct {
	*rig.Direct
	t testing.TB
}

func NewBench(t testing.TB, s rig.Script, cfg ...chat.Config) *Bench {
	return &Bench{rig.Connect(t, s, cfg...), t}
}

// Filled returns t with the input and the defaults that it leaves out.
func Filled(t Task) Task {
	t.Input = cmp.Or(t.Input, "task")
	t.Defaults = t.Defaults.Or(rig.Defaults)
	return t
}

// NewRunner returns the runner of a new call.
func (b *Bench) NewRunner() work.Runner {
	return work.Runner{Worker: &tool.Worker{Caller: b.Client.NewCaller(), Progress: &tool.Progress{}}}
}

func (b *Bench) Run(t Task) work.Outcome { return b.NewRunner().Run(b.t.Context(), Filled(t)) }

func (b *Bench) OK(t Task) work.Outcome {
	b.t.Helper()
	o := b.Run(t)
	rig.WantNoError(b.t, o.Err)
	return o
}

func (b *Bench) Fails(t Task, cause fault.Cause, words ...string) work.Outcome {
	b.t.Helper()
	o := b.Run(t)
	rig.WantError(b.t, o.Err, cause, words...)
	return o
}
