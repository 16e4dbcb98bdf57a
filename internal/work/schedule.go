package work

import "thinking-agent-mcp/internal/fault"

// An Errand is work that runs beside other work, and what to do with its outcome.
type Errand struct {
	Run  func() Outcome
	Done func(Outcome)
}

// Schedule runs the errands that next hands out, up to width at once, until
// none is running and next has none. Votes, plans and maps all run on it.
//
// Only Run has a goroutine of its own, so next and Done need no locks.
func Schedule(width int, next func() *Errand) {
	finished := make(chan func(), width)
	for running := 0; ; running-- {
		for ; running < width; running++ {
			e := next()
			if e == nil {
				break
			}
			go func() {
				var o Outcome
				bug := fault.Catch(func() { o = e.Run() })
				if bug != nil {
					o.Fault = bug
				}
				finished <- func() { e.Done(o) }
			}()
		}
		if running == 0 {
			return
		}
		done := <-finished
		done()
	}
}
