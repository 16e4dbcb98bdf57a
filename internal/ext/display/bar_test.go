package display

import (
	"testing"
	"time"

	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/rig"
)

func TestTheBarShowsTheTimeLeftInEachPass(t *testing.T) {
	var b bar
	now := time.Now()
	for _, step := range []struct {
		progress mapper.Progress
		want     string
	}{
		{mapper.Progress{Total: 40, Unit: "pieces"}, "[--------------------] 0 of 40 pieces"},
		{mapper.Progress{Done: 10, Total: 40, Unit: "pieces"}, "[#####---------------] 10 of 40 pieces, about 1m30s left"},
		{mapper.Progress{Total: 4, Unit: "second looks"}, "[--------------------] 0 of 4 second looks"},
		{mapper.Progress{Done: 2, Total: 4, Unit: "second looks"}, "[##########----------] 2 of 4 second looks, about 30s left"},
	} {
		now = now.Add(30 * time.Second)
		rig.Equal(t, b.draw(step.progress, now), step.want)
	}
}
