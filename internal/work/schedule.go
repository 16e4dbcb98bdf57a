package work

import "thinking-agent-mcp/internal/fault"

// An errand is work that runs beside other work, and what to do with its outcome.
type errand struct {
	run  func() Outcome
	done func(Outcome)
}

// schedule runs the errands that next hands out, up to width at once, until
// none is running and next has none. Votes, plans and maps all run on it.
//
// Only run has a goroutine of its own, so next and done need no locks.
func schedule(width int, next func() *errand) {
	finished := make(chan func(), width)
	for running := 0; ; running-- {
		for ; running < width; running++ {
			e := next()
			if e == nil {
				break
			}
			go func() {
				var o Outcome
				if f := fault.Catch(func() { o = e.run() }); f != nil {
					o.Fault = f
				}
				finished <- func() { e.done(o) }
			}()
		}
		if running == 0 {
			return
		}
		(<-finished)()
	}
}
