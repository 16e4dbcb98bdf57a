package jobs_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/jobs"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

func randomText(seed int) string {
	rng := rand.New(rand.NewPCG(uint64(seed), 12))
	bits := []string{"word ", "\n", `"`, `\`, `\n`, "字", "😀", "\x01", "\u2028", "\t"}
	var text strings.Builder
	for range 1 + rng.IntN([]int{9, 300, 6000}[rng.IntN(3)]) {
		text.WriteString(bits[rng.IntN(len(bits))])
	}
	return "a" + text.String()
}

// texts joins the long fields of results, by id.
func texts(results ...rig.Outcome) map[string]string {
	all := map[string]string{}
	for _, r := range results {
		for _, part := range append(r.Results, r) {
			all[part.ID+" content"] += part.Content
			all[part.ID+" error"] += part.Error
			all[part.ID+" notes"] += strings.Join(part.Notes, "")
		}
	}
	return all
}

func TestPagesJoinIntoTheWhole(t *testing.T) {
	type part struct {
		ID      string   `json:"id"`
		Success bool     `json:"success"`
		Error   string   `json:"error"`
		Notes   []string `json:"notes"`
		Content string   `json:"content"`
		Results []part   `json:"results"`
	}
	newPart := func(id string, seed int) part {
		return part{id, true, randomText(seed + 1), []string{"one", randomText(seed + 2)}, randomText(seed), nil}
	}
	for seed := range 60 {
		rng := rand.New(rand.NewPCG(uint64(seed), 13))
		batch := newPart("", seed)
		for i := range rng.IntN(20) * (seed % 2) {
			batch.Results = append(batch.Results, newPart(fmt.Sprint(i), rng.IntN(1000)))
		}
		whole := tool.Output{Text: string(wire.Encode(batch))}
		store := newStore(io.Discard)
		limits := jobs.Limits{Page: 2000 + rng.IntN(6000)}
		pages := []rig.Outcome{start(t.Context(), store, limits, func(context.Context, tool.Call) tool.Output { return whole })}
		for next := pages[0].Next; next != ""; next = pages[len(pages)-1].Next {
			pages = append(pages, follow(t.Context(), store, jobs.Wait{Limits: limits, Handle: next}))
		}
		for _, page := range pages {
			rig.True(t, len(page.Text) <= limits.Page, seed)
			rig.True(t, page.Success, seed)
		}
		rig.Equal(t, texts(pages...), texts(read(whole)), seed)
		rig.True(t, len(pages) <= 2+3*len(whole.Text)/limits.Page, seed)
	}
}
