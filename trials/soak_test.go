package trials

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

var (
	soakRecords = flag.Int("records", 5000, "the rows of TestAMapFinishesThroughKillsAndOutages")
	soakOutage  = flag.Duration("outage", 300*time.Millisecond, "the length of each of its two outages")
)

// One command is repeated until it succeeds, while 1% of its streams are dropped, the
// provider is out twice, and the process is killed ten times.
func TestAMapFinishesThroughKillsAndOutages(t *testing.T) {
	var text, want strings.Builder
	text.WriteString("id,what\n")
	want.WriteString("id,what,label,confidence,source\n")
	for n, line := range strings.Split(strings.TrimSpace(strings.ReplaceAll(worktest.Haystack(*soakRecords, 7), ",", "")), "\n") {
		fmt.Fprintf(&text, "%d,%s\n", n, line)
		fmt.Fprintf(&want, "%d,%s,%s,99,t.csv:%d\n", n, line, worktest.Kind(line), n+2)
	}
	root, out := rig.Folder(t, "t.csv", text.String()), rig.Folder(t)

	rng := rand.New(rand.NewPCG(1, 23))
	events := map[int]string{} // By how many requests have been answered.
	for i, at := range rng.Perm(*soakRecords/5 - 40)[:12] {
		events[at+20] = map[bool]string{true: "outage", false: "kill"}[i < 2]
	}
	var mu sync.Mutex
	var process *os.Process
	var outUntil time.Time
	var answered, sent, dropped, refused int
	provider := httptest.NewUnstartedServer(&rig.Provider{Forget: true, Script: func(x *rig.Exchange) {
		time.Sleep(5 * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		sent += len(worktest.Shown(x))
		switch {
		case time.Now().Before(outUntil):
			refused++
			rig.Refuses(503, "overloaded")(x)
		case rng.IntN(100) == 0:
			dropped++
			x.Say("1: so")
			x.Reset()
		default:
			worktest.Worker(worktest.Labeller)(x)
			answered++
			switch events[answered] {
			case "outage":
				outUntil = time.Now().Add(*soakOutage)
			case "kill":
				process.Kill()
			}
		}
	}})
	provider.Config.ErrorLog = log.New(io.Discard, "", 0)
	provider.Start()
	defer provider.Close()

	runs := 0
	for len(rig.Visible(t, out)) == 0 && runs < 30 {
		runs++
		cmd := program(t, provider.URL, "-root", root, "-out", out, "map", "-files", "t.csv", "-labels", "sharp,soft", "-returns", "table", "-save_to", "new.csv", "x")
		cmd.Env = append(cmd.Env, "THINKING_AGENT_BUDGET=0")
		mu.Lock()
		rig.Equal(t, cmd.Start(), nil)
		process = cmd.Process
		mu.Unlock()
		cmd.Wait()
	}
	mu.Lock()
	defer mu.Unlock()
	rig.Equal(t, rig.Visible(t, out), map[string]string{"new.csv": want.String()})
	again := sent - *soakRecords
	t.Logf("%d runs, %d streams dropped, %d requests refused; %d records (%.1f%%) were sent again",
		runs, dropped, refused, again, 100*float64(again)/float64(*soakRecords))
	const inFlight = 16 * 5 // Records.
	rig.True(t, again <= 5*(dropped+refused)+10*inFlight)
}

var soakMaps = flag.Int("maps", 20, "the number of maps that TestKeptResultsHoldNoFiles runs")

// Each map reads 6 MB, and has a result of several pages, which the server keeps for an hour.
func TestKeptResultsHoldNoFiles(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads the memory of a process from /proc")
	}
	provider := httptest.NewServer(&rig.Provider{Forget: true, Script: worktest.Worker(worktest.Labeller)})
	defer provider.Close()
	cmd := program(t, provider.URL, "-root", rig.Folder(t, "t.csv", table(6000, 1000)))
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	rig.Equal(t, cmd.Start(), nil)
	defer cmd.Wait()
	defer stdin.Close()

	replies := bufio.NewReader(stdout)
	call := rig.Args{"files": "t.csv", "input_text": "x", "labels": worktest.Kinds, "returns": "table", "sample": 20}
	var peaks []float64
	for id := range *soakMaps {
		fmt.Fprintf(stdin, "%s\n", wire.Encode(rig.Args{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": rig.Args{"name": "chat_agent_map", "arguments": call}}))
		reply, _ := replies.ReadString('\n')
		rig.Mentions(t, reply, "next")
		peaks = append(peaks, peakMiB(t, cmd))
	}
	t.Logf("peak after 10 maps: %.0f MiB; after %d: %.0f MiB", peaks[9], len(peaks), peaks[len(peaks)-1])
	rig.True(t, peaks[len(peaks)-1] < peaks[9]+40) // Ten more files would be 60.
}

func peakMiB(t testing.TB, cmd *exec.Cmd) (peak float64) {
	_, status, _ := strings.Cut(rig.ReadFile(t, fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)), "VmHWM:")
	fmt.Sscan(status, &peak)
	return peak / 1024
}
