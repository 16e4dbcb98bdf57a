package trials

// What a long chain costs the server, read from /proc.

import (
	"bufio"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

// A chainCost is the server's, for one chain.
type chainCost struct {
	peakMiB           float64
	firstCPU, lastCPU float64 // Seconds for the first twentieth of the steps, and for the last.
}

// runChain takes so many steps, each of which needs the one before, and checks that the prompt does not grow.
func runChain(t testing.TB, problem string, steps int) (cost chainCost) {
	var promptSize atomic.Int64
	provider := httptest.NewServer(&rig.Provider{Forget: true, Script: func(x *rig.Exchange) {
		promptSize.Store(int64(len(x.Prompt())))
		x.Answer(strings.Repeat("Some working. ", 30) + "\nANSWER: 1")
	}})
	defer provider.Close()
	cmd := program(t, provider.URL)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	rig.Equal(t, cmd.Start(), nil)
	defer cmd.Wait()
	defer stdin.Close()

	cpu := func() (seconds float64) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", cmd.Process.Pid))
		for _, path := range threads {
			var nanoseconds float64
			fmt.Sscan(rig.ReadFile(t, path), &nanoseconds)
			seconds += nanoseconds / 1e9
		}
		return seconds
	}
	handle := regexp.MustCompile(`working\\":\\"([\w-]+)`)
	replies := bufio.NewReader(stdout)
	call := rig.Args{"input_text": problem, "brief": true}
	var thirdSize int64
	for n := range steps {
		switch n {
		case steps / 20:
			cost.firstCPU = cpu()
		case steps - steps/20:
			cost.lastCPU = -cpu()
		}
		params := rig.Args{"name": "chat_agent", "arguments": call}
		fmt.Fprintf(stdin, "%s\n", wire.Encode(rig.Args{"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": params}))
		reply, _ := replies.ReadString('\n')
		call = rig.Args{"input_text": "Take the next step.", "brief": true, "needs": handle.FindStringSubmatch(reply)[1]}
		if n == 2 {
			thirdSize = promptSize.Load()
		}
	}
	cost.lastCPU += cpu()
	cost.peakMiB = peakMiB(t, cmd)
	rig.Equal(t, promptSize.Load(), thirdSize)
	return cost
}

func TestAProblemIsHeldOnce(t *testing.T) {
	rig.True(t, runChain(t, strings.Repeat("fact ", 200_000), 80).peakMiB < 60) // A copy for each step would be 80.
}

func BenchmarkChain(b *testing.B) {
	for name, tc := range map[string]struct{ bytes, steps int }{
		"20000 steps": {200, 20_000}, "1000 steps after 1 MB": {1_000_000, 1000},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				cost := runChain(b, strings.Repeat("fact ", tc.bytes/5), tc.steps)
				b.ReportMetric(cost.peakMiB, "peak-MiB")
				b.ReportMetric(cost.lastCPU/cost.firstCPU, "last/first-CPU")
			}
		})
	}
}
