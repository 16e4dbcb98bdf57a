package trials

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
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
	output, err := try(rig.InTurn(rig.Says("Ready."), rig.Says("243 seats are taken.\nANSWER: 972"),
		rig.Says("1: login\n2: login\n3: login\n4: login\n5: login")))
	rig.Equal(t, err, nil, output)
	rig.Mentions(t, output, "Prompts go to http://127.0.0.1", `\"content\":\"972\"`, "5 login", "docs/clients.md")
	rig.Lacks(t, output, "243")

	output, err = try(rig.Refuses(401, "Invalid token"))
	rig.True(t, err != nil)
	rig.Mentions(t, output, "Invalid token", "does not answer")
	rig.Lacks(t, output, "Fetching")
}

func TestTheLessonsCounterStandsInForAModel(t *testing.T) {
	counter := filepath.Join(t.TempDir(), "counter.exe")
	said, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", counter, "../docs/counter").CombinedOutput()
	rig.Equal(t, err, nil, string(said))
	cmd := exec.CommandContext(t.Context(), counter, "-listen", "127.0.0.1:0")
	stdout, _ := cmd.StdoutPipe()
	rig.Equal(t, cmd.Start(), nil)
	t.Cleanup(func() { cmd.Wait() })
	var url string
	fmt.Fscanf(stdout, "Counting at %s", &url)

	answer, err := program(t, url, "call", "Count to 2").Output()
	rig.Equal(t, err, nil)
	rig.Equal(t, strings.Fields(string(answer)), []string{"1", "2"})
}
