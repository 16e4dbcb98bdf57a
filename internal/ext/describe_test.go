package ext

import (
	"testing"
	"time"

	"thinking-agent-mcp/internal/rig"
)

func TestTheBarShowsTheTimeLeftInEachPass(t *testing.T) {
	var b bar
	now := time.Now()
	for _, step := range [][2]string{
		{"waiting", "waiting"},
		{"0 of 40 pieces, 0 tokens spent", "[--------------------] 0 of 40 pieces"},
		{"10 of 40 pieces, 900 tokens spent", "[#####---------------] 10 of 40 pieces, about 1m30s left"},
		{"0 of 4 second looks, 1000 tokens spent", "[--------------------] 0 of 4 second looks"},
		{"2 of 4 second looks, 1100 tokens spent", "[##########----------] 2 of 4 second looks, about 30s left"},
	} {
		now = now.Add(30 * time.Second)
		rig.Equal(t, b.draw(step[0], now), step[1])
	}
}
