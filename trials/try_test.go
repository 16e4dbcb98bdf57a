package trials

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"thinking-agent-mcp/internal/rig"
)

func TestTheTryScriptUsesAWorkerThatIsConfigured(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the script is for Linux and macOS")
	}
	try := func(script rig.Script) (output string, err error) {
		provider := httptest.NewServer(&rig.Provider{Script: script})
		defer provider.Close()
		cmd := exec.CommandContext(t.Context(), "../scripts/try.sh")
		cmd.Env = append(os.Environ(), program(t, provider.URL).Env...)
		said, err := cmd.CombinedOutput()
		return string(said), err
	}
	output, err := try(rig.Says("1: shipping"))
	rig.Equal(t, err, nil, output)
	rig.Mentions(t, output, "Prompts go to http://127.0.0.1", "20 shipping (estimate")

	output, err = try(rig.Refuses(401, "Invalid token"))
	rig.True(t, err != nil)
	rig.Mentions(t, output, "Invalid token", "does not answer")
	rig.Lacks(t, output, "Fetching")
}
