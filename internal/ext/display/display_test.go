package display_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/ext/display"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/rig"
)

func TestCountsStandAboveTheContentUnlessThatIsData(t *testing.T) {
	result := []byte(`{"counts":{"a":1,"b":3},"estimate":{"b":[20,40]},"by":{"":{"a":1}},"missed":["f:1-2"],"unsure":["f:3: a"],
		"audit":{"of":9,"checked":4,"agreed":3,"accuracy":[30,90],"confusions":["a, taken for b: 1"]}}`)
	got := display.Map(result, nil)
	rig.Mentions(t, got.Heading, "3 b (estimate for the whole: 20 to 40)\n     1 a\n", "30 to 90%", "taken for b", "(empty): 1 a")
	rig.Equal(t, got.Remarks, []string{"missed: f:1-2", "unsure: f:3: a"})
	rig.True(t, got.Incomplete)

	got = display.Map(result, args.Flags{"returns": {"table"}})
	rig.Equal(t, got.Heading, "")
	rig.Mentions(t, got.Remarks, "1 a")
}

func TestWhatGoesBesideAnAnswer(t *testing.T) {
	got := display.Call([]byte(`{"vote":{"answer":"7"},"saved":{"path":"a","bytes":2},"working":"So."}`), nil)
	rig.Equal(t, got.Remarks, []string{"saved: a, 2 bytes", `vote: {"answer":"7"}`, "working: So."})
}

func TestTheLineOfProgressIsCleared(t *testing.T) {
	rig.Bubble(t, "", func(t *testing.T) {
		var terminal rig.Buffer
		stop := display.Watch(time.Second, new(atomic.Pointer[mapper.Map]), &terminal)
		time.Sleep(300 * time.Millisecond)
		stop()
		rig.Equal(t, strings.Split(terminal.String(), "\r"), []string{"", "1s", "  ", ""})
	})
}
