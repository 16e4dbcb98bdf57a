package mapper

// Keeping verdicts as they arrive, so that the same call again pays only for the rest.
// docs/maps.md has the format. Users have such files, so every later release must read it.

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"iter"
	"slices"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/wire"
)

const (
	journalFormat = 1
	maxEntry      = 128 << 20 // The longest answer, if all of it were escaped.
)

// A JournalStore keeps named journals from one call to the next, on the disk or in memory.
type JournalStore interface {
	Open(name string) []io.ReadCloser // Its parts, the oldest first.
	Append(name string, text []byte)
	Delete(name string)
}

// A Journal holds the verdicts on one question.
type Journal struct {
	store JournalStore
	names []string // It reads them all, and writes to the last.

	earlierTokens int // What earlier calls spent on it.
	tokens        int // What this call had spent at its last write.
}

// An entry is one line of a journal: either its format, or a verdict.
type entry struct {
	Format int `json:"format,omitzero"`
	Tokens int `json:"tokens,omitzero"` // Beside Format: what was spent since the last write.

	Key     string `json:"key,omitzero"`     // The digest of the first record.
	Records int32  `json:"records,omitzero"` // How many there are, if more than one,
	All     string `json:"all,omitzero"`     // and the digest of them all.
	Finding
}

// An identity is all that makes two calls the same. Journals are named by it, so its members must stay as they are.
type identity struct {
	Worker      string   `json:"worker"`
	Files       []string `json:"files"`
	Returns     string   `json:"asks"`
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
	Match       string   `json:"match,omitempty"`
	Examples    string   `json:"examples,omitempty"`
	Provider    string   `json:"provider,omitempty"`
}

func (id identity) name() string {
	sum := sha256.Sum256(wire.Encode(id))
	return hex.EncodeToString(sum[:12])
}

// OpenJournal returns the journal of calls that put this map's question about the same paths to
// the same worker, and takes over the verdicts in it.
func (m *Map) OpenJournal(store JournalStore, provider chat.Config, paths []string) *Journal {
	s := m.Spec
	id := identity{
		Worker:      provider.Model + " " + string(wire.Encode(provider.Extra)),
		Files:       paths,
		Returns:     s.Returns,
		System:      s.Task.System,
		Input:       s.Task.Input,
		Temperature: s.Task.Sampling().Temperature,
		Labels:      s.Labels,
		Fields:      s.Fields,
		Record:      s.Records.Record,
		Header:      s.Records.Header,
		Columns:     m.Set.Columns(),
		Where:       s.Records.Where,
		Sample:      s.Records.Sample,
		Match:       s.Records.Match,
		Examples:    m.QuestionDigest,
	}
	withoutProvider := id.name() // Release 1.2.0 named its journals so.
	id.Provider = provider.URL()
	j := &Journal{store: store, names: []string{withoutProvider, id.name()}}
	m.reused = m.Kind.Resume(m.matching(j.read()))
	return j
}

// Delete forgets the journal.
func (j *Journal) Delete() {
	for _, name := range j.names {
		j.store.Delete(name)
	}
}

// digest stands for the text of some records, with all else that the worker is told about them.
func (m *Map) digest(first, count int32) string {
	hash := sha256.New()
	for _, r := range m.Set.Records[first : first+count] {
		line := r.Line
		if m.PerRecord { // The worker never sees it, so the record may move.
			line = 0
		}
		var columns []string
		if table := m.Set.Sources[r.Source].Table; table != nil {
			columns = table.Columns
		}
		for _, text := range append([]string{m.Set.Name(r), fmt.Sprint(line), m.Set.Text(r)}, columns...) {
			io.WriteString(hash, text)
			hash.Write([]byte{0})
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// add appends verdicts to the journal, in one write. The call has spent so many tokens by now.
func (j *Journal) add(m *Map, verdicts []Verdict, spent int) {
	// Each write names the format, after a line break of its own: another process may
	// have removed the journal since the last, or been killed in the middle of a line.
	lines := fmt.Appendf(nil, "\n%s\n", wire.Encode(entry{Format: journalFormat, Tokens: spent - j.tokens}))
	j.tokens = spent
	for _, v := range verdicts {
		e := entry{Key: m.digest(v.First, 1), Finding: v.Finding}
		if v.Count > 1 {
			e.Records = v.Count
			e.All = m.digest(v.First, v.Count)
		}
		lines = append(lines, wire.Encode(e)...)
		lines = append(lines, '\n')
	}
	j.store.Append(j.names[len(j.names)-1], lines)
}

// read returns the journal's entries by their key, oldest first. It skips lines
// that are torn, and those of a format that a later release wrote.
func (j *Journal) read() map[string][]entry {
	entries := map[string][]entry{}
	var parts []io.ReadCloser
	for _, name := range j.names {
		parts = append(parts, j.store.Open(name)...)
	}
	for _, file := range parts {
		lines := wire.LineReader{In: bufio.NewReader(file), Limit: maxEntry}
		format := 0
		for line, err := lines.Next(); err == nil; line, err = lines.Next() {
			e, whole := wire.Decode[entry](line)
			if whole && e.Format != 0 {
				format = e.Format
				j.earlierTokens += e.Tokens
			} else if whole && format == journalFormat {
				others := slices.DeleteFunc(entries[e.Key], func(old entry) bool { return old.All == e.All })
				entries[e.Key] = append(others, e)
			}
		}
		file.Close()
	}
	return entries
}

// matching yields the verdicts of earlier calls that are about the same text, in order.
func (m *Map) matching(entries map[string][]entry) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		for id := int32(0); len(entries) > 0 && int(id) < len(m.Set.Records); {
			v := m.lookUp(id, entries[m.digest(id, 1)])
			if v.Count > 0 && !yield(v) {
				return
			}
			id += max(v.Count, 1)
		}
	}
}

// lookUp returns the latest of some entries that is about just the text that starts at id, if there is one.
func (m *Map) lookUp(id int32, entries []entry) Verdict {
	for _, e := range slices.Backward(entries) {
		count := max(e.Records, 1)
		fits := int(count) <= len(m.Set.Records)-int(id)
		if fits && (count == 1 || e.All == m.digest(id, count)) {
			return Verdict{First: id, Count: count, Finding: e.Finding}
		}
	}
	return Verdict{}
}

// IsFinished reports whether an earlier call got every result of the map, and was stopped before it could end.
func (m *Map) IsFinished() bool { return m.reused > 0 && len(m.Kind.Pending()) == 0 }
