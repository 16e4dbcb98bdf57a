package maps

// Keeping findings as they arrive, so that the same call again pays only for the rest.
// docs/maps.md has the format. Users' files are in it, so it must not change within a version.

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"thinking-agent-mcp/internal/records"
	"thinking-agent-mcp/internal/wire"
)

const (
	journalFormat = 1
	maxEntry      = 128 << 20 // The longest answer, were all of it escaped.
)

// A Journal holds bytes from one call to the next, on the disk or in memory.
type Journal interface {
	Earlier() io.Reader
	Add([]byte) error
	Close(keep bool)
}

// An entry is one line of a journal: either its format, or a finding.
type entry struct {
	Format int `json:"format,omitzero"`

	Key     string   `json:"key,omitzero"`     // The digest of the first record.
	Records int32    `json:"records,omitzero"` // How many there are, if more than one,
	All     string   `json:"all,omitzero"`     // and the digest of them all.
	Label   string   `json:"label,omitzero"`
	Chance  *float32 `json:"chance,omitzero"`
	Text    string   `json:"text,omitzero"`
}

// A question is all that makes two calls the same.
type question struct {
	Worker      string   `json:"worker"`
	Files       []string `json:"files"`
	Asks        string   `json:"asks"`
	System      string   `json:"system_prompt"`
	Input       string   `json:"input_text"`
	Temperature *float64 `json:"temperature"`
	Labels      []string `json:"labels"`
	Fields      []string `json:"fields"`
	Record      string   `json:"record"`
	Header      *int     `json:"header"`
	Columns     []string `json:"columns"`
	Where       []string `json:"where"`
	Sample      int      `json:"sample"`
}

// JournalName is equal for calls that put the same question to the same worker, about the same paths.
func (m *Map) JournalName(worker string, paths []string) string {
	o := m.Records
	q := question{worker, paths, m.name, m.Task.System, m.Task.Input, m.Task.Sampling().Temperature,
		m.Labels, m.Fields, o.Record, o.Header, o.Columns, o.Where, o.Sample}
	sum := sha256.Sum256(wire.Encode(q))
	return hex.EncodeToString(sum[:12])
}

// digest stands for the text of some records, with all else that the worker is told of them.
func (m *Map) digest(first, count int32) string {
	hash := sha256.New()
	for _, r := range m.set.Records[first : first+count] {
		line := r.Line
		if m.perRecord { // The worker never sees it, so the record may move.
			line = 0
		}
		var columns []string
		if table := m.set.Sources[r.Source].Table; table != nil {
			columns = table.Columns
		}
		for _, text := range append([]string{m.set.Name(r), fmt.Sprint(line), m.set.Text(r)}, columns...) {
			fmt.Fprintf(hash, "%s\x00", text)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// keep adds findings to the journal, in one write.
func (r *run) keep(findings []finding) {
	var lines []byte
	if !r.journalBegun { // A blank line first, as the last run may have been killed in the middle of one.
		lines = fmt.Appendf(nil, "\n%s\n", wire.Encode(entry{Format: journalFormat}))
	}
	for _, f := range findings {
		e := entry{Key: r.digest(f.first, 1), Text: f.text}
		if f.count > 1 {
			e.Records = f.count
			e.All = r.digest(f.first, f.count)
		}
		if f.label > 0 {
			e.Label = r.Labels[f.label-1]
		}
		if f.chance != unknown {
			e.Chance = &f.chance
		}
		lines = append(lines, wire.Encode(e)...)
		lines = append(lines, '\n')
	}
	err := r.journal.Add(lines)
	r.journalBegun = err == nil
	if err != nil {
		r.Note("Some results could not be kept for a later call (%v).", err)
	}
}

// recall takes over what earlier calls found, and returns the records that are still open.
func (r *run) recall() (open records.Piece) {
	kept := readEntries(r.journal.Earlier())
	if len(kept) == 0 {
		return r.all()
	}
	for id := int32(0); int(id) < len(r.set.Records); {
		f := r.lookUp(id, kept[r.digest(id, 1)])
		if f.count > 0 {
			r.findings = append(r.findings, f)
			id += f.count
		} else {
			open = append(open, id)
			id++
		}
	}
	if len(r.findings) > 0 {
		r.Note("Reused from an earlier call, and not paid for again: %d results.", len(r.findings))
	}
	return open
}

// lookUp returns the longest entry that is about just the text that starts at id, if there is one.
func (r *run) lookUp(id int32, entries []entry) (best finding) {
	for _, e := range entries {
		f := finding{first: id, count: max(e.Records, 1), chance: unknown, text: e.Text}
		f.label = uint8(slices.Index(r.Labels, e.Label) + 1)
		if e.Chance != nil {
			f.chance = *e.Chance
		}
		fits := int(f.count) <= len(r.set.Records)-int(id) && (f.label > 0) == (r.Labels != nil)
		if fits && f.count > best.count && (f.count == 1 || e.All == r.digest(id, f.count)) {
			best = f
		}
	}
	return best
}

// readEntries returns a journal's findings by their key. It passes over lines
// that are torn, and those of a format that a later release wrote.
func readEntries(journal io.Reader) map[string][]entry {
	entries := map[string][]entry{}
	lines := wire.Lines{In: bufio.NewReader(journal), Limit: maxEntry}
	format := 0
	for {
		line, err := lines.Next()
		if err != nil {
			return entries
		}
		e, whole := wire.Decode[entry](line)
		if whole && e.Format != 0 {
			format = e.Format
		} else if whole && format == journalFormat {
			others := slices.DeleteFunc(entries[e.Key], func(old entry) bool { return old.All == e.All })
			entries[e.Key] = append(others, e)
		}
	}
}
