package main

// The last step of the command review: what an audit says of the corrected table, beside what the key says.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	results "thinking-agent-mcp/internal/ext/report"
)

// audit makes both calls of an audit. The strong model has labelled every row without
// seeing the worker's label, so its labels serve, and the audit costs no more tokens.
func (c *reviewCommand) audit(ctx context.Context, l *lab, r *reviewReport) error {
	if c.auditRows == 0 {
		return nil
	}
	if r.Arms[2].Reviewed == len(r.Judgements) {
		r.Notes = append(r.Notes, "There is no audit, because the strong model has reviewed every row.")
		return nil
	}
	name := "corrected-" + c.data.name
	if err := writeFile(filepath.Join(l.root, name), c.table); err != nil {
		return err
	}
	arguments := members{"files": []string{name}, "labels": c.labels, "audit": c.auditRows}
	var result struct {
		Content, Error string
		Audit          *results.Audit
	}
	call := func() error {
		encoded, _ := json.Marshal(arguments)
		made := l.callTool(ctx, function{"chat_agent_map", string(encoded)}, 1, observer{})
		if json.Unmarshal([]byte(made.Result), &result) != nil || made.Failed {
			return fmt.Errorf("the server refused the audit: %s", cmp.Or(result.Error, made.Result))
		}
		return nil
	}
	if err := call(); err != nil {
		return err
	}

	var known []string
	for _, j := range r.Judgements {
		if !strings.Contains("\n"+result.Content, "\n"+j.source+":") {
			continue
		}
		if j.Strong == "" {
			r.Notes = append(r.Notes, "There is no audit, because the strong model gave no label for one of its rows.")
			return nil
		}
		known = append(known, j.source+": "+j.Strong)
	}
	arguments["known"] = known
	if err := call(); err != nil {
		return err
	}
	a := result.Audit
	r.Audit = a
	const text = "An audit of the corrected table agreed with %d of %d rows, and so put the accuracy of the %d rows " +
		"that were not corrected at %d–%d%%. By the key, the whole table's is %.0f%%."
	r.Notes = append(r.Notes, fmt.Sprintf(text, a.Agreed, a.Checked, a.Of, a.Accuracy[0], a.Accuracy[1], 100*r.share(r.Arms[2].Right)))
	return nil
}
