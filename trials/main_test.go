// Package trials has no code. Its tests and benchmarks drive the built binary, for
// what only a real process shows: signals, kills, peak memory, proxies and real models.
package trials

import (
	"testing"

	. "thinking-agent-mcp/internal/rig"
)

func TestMain(m *testing.M) { Main(m) }
