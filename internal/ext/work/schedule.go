package work

import "thinking-agent-mcp/internal/fault"

// A Unit is work that runs beside other work, and what to do with its outcome.
type Unit struct {
	Run  func() Outcome
	Done func(Outcome)
}

// Schedule runs the units that next returns, up to limit at once, until none is
// running and next returns nil. Votes, plans and maps all run on it.
//
// Only Run has a goroutine of its own, so next and Done need no locks.
func Schedule(limit int, next func() *Unit) {
	finished := make(chan func(), limit)
	for running := 0; ; running-- {
		for ; running < limit; running++ {
			unit := next()
			if unit == nil {
				break
			}
			go func() {
				var o Outcome
				err := fault.Recover(func() { o = unit.Run() })
				if err != nil {
					o.Err = err
				}
				finished <- func() { unit.Done(o) }
			}()
		}
		if running == 0 {
			return
		}
		done := <-finished
		done()
	}
}
