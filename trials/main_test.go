// Package trials has no code. Its tests and benchmarks drive the built binary, for
// what only a real process shows: signals, kills, peak memory, proxies and real models.
package trials

import (
	"os/exec"
	"testing"

	"thinking-agent-mcp/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func program(t testing.TB, baseURL string, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), rig.Binary, words...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{rig.KeyVar + "=" + rig.Key, rig.ModelVar + "=m", rig.URLVar + "=" + baseURL}
	return cmd
}
