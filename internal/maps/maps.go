// Package maps runs one instruction over every piece of some files:
//
//	files → records → pieces → replies → findings → result
//
// The worker only judges. Whatever can be counted or copied is counted and copied
// here. The package touches neither the disk nor the network.
package maps

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/records"
	"thinking-agent-mcp/internal/work"
)

const (
	maxVerdicts = 1_000_000 // Records that each get one, or else pieces.
	maxRecords  = 8_000_000 // Of any map, since each takes memory however short it is.
)

// A Spec is what the caller asks for.
type Spec struct {
	Task      work.Task // Its Input is the instruction.
	Records   records.Options
	Returns   string
	Labels    []string
	Fields    []string
	Combine   string
	PieceSize int
	Review    int    // The most entries in Unsure.
	SaveTo    string // A file, or with a slash at the end a folder, or "".

	Clean func(text string) string // Every reply passes through it.
}

// A form is one kind of result: how the worker is asked, how its replies are
// read, and what is made of them.
type form interface {
	// prepare says how records are to be found, and what is wrong with the call.
	prepare(*records.Options) fault.List
	// checkSources says what is wrong with the files, once their records are known.
	checkSources() fault.List
	// ask returns the conversation about a piece.
	ask(records.Piece) work.Task
	// read returns what a reply says of a piece. It never guesses.
	read(records.Piece, chat.Reply) reading
	// assess adds to a result all but its content.
	assess(*Result, []finding)
	// write writes the content.
	write(io.Writer, []finding)
}

// plain has the steps in which a form has nothing of its own to do.
type plain struct{ *Map }

func (plain) prepare(*records.Options) fault.List { return nil }
func (plain) checkSources() fault.List            { return nil }
func (plain) assess(*Result, []finding)           {}

// A reading is what one reply came to.
type reading struct {
	findings []finding
	note     string
	damaged  bool // It will do, but another try may be better.
}

// A finding is what the worker made of one record, or of all those of a piece.
type finding struct {
	first, count int32   // The records' ids.
	chance       float32 // Of the label, or unknown.
	label        uint8   // Its place among the labels, from 1.
	broken       bool    // The text is only the start of an answer, so the records are missed.
	text         string
}

const unknown = -1

// covering returns the finding on a whole piece, whose ids must follow one another.
func covering(p records.Piece, text string) finding {
	return finding{first: p[0], count: int32(len(p)), chance: unknown, text: text}
}

// A kind is one value of returns.
type kind struct {
	name    string
	takes   []string // Of the arguments that not every kind takes.
	newForm func(plain) form

	perRecord bool // Each record gets a verdict of its own. Otherwise a piece gets one.
	verbatim  bool // The worker's own words go into the result.
}

var kinds = []kind{
	{name: "answers", takes: picking("combine"), verbatim: true, newForm: newAnswers},
	{name: "lines", takes: picking(), newForm: newLines},
	{name: "counts", takes: picking("labels"), perRecord: true, newForm: newCounts},
	{name: "labels", takes: picking("labels"), perRecord: true, newForm: newLabels},
	{name: "fields", takes: picking("labels", "fields"), perRecord: true, newForm: newFields},
	{name: "table", takes: picking("labels", "fields"), perRecord: true, newForm: newTable},
	{name: "text", verbatim: true, newForm: newRewrite},
}

// picking adds the arguments that leave a part of the input out.
func picking(others ...string) []string {
	return append(others, "header", "columns", "where", "sample")
}

// Returns lists the kinds of result.
func Returns() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// A Map is a Spec that has been found sound, with its records.
type Map struct {
	Spec
	kind
	form   form
	set    *records.Set
	pieces int // How many there are, if the worker can hold each.
}

// New returns a map of files, or every reason that there can be none.
func New(spec Spec, files []records.File) (*Map, fault.List) {
	m := &Map{Spec: spec}
	for _, list := range []*[]string{&m.Labels, &m.Fields, &m.Records.Columns, &m.Records.Where} {
		if len(*list) == 0 { // Some models fill in every argument.
			*list = nil
		}
	}
	m.Returns = cmp.Or(m.Returns, m.defaultReturns())
	m.kind = kinds[slices.Index(Returns(), m.Returns)]
	m.form = m.newForm(plain{m})

	options := m.Records
	options.Items = m.perRecord
	options.Fragments = m.verbatim
	options.Limit = maxRecords
	if m.perRecord {
		options.Limit = maxVerdicts
	}
	faults := slices.Concat(m.checkArguments(), m.form.prepare(&options))
	if faults != nil {
		return nil, faults
	}
	m.set, faults = records.New(files, options)
	if faults != nil {
		return nil, faults
	}
	faults = m.form.checkSources()
	for rest := m.all(); len(rest) > 0; m.pieces++ {
		_, rest = m.set.Cut(rest, m.packing(m.PieceSize))
	}
	if m.pieces > maxVerdicts {
		faults.Add("the files make over %d pieces: raise piece_size, or give sample", maxVerdicts)
	}
	return m, faults
}

func (m *Map) defaultReturns() string {
	switch {
	case m.Fields != nil:
		return "fields"
	case m.Labels != nil:
		return "counts"
	}
	return "answers"
}

// checkArguments refuses those that this kind of map would ignore.
func (m *Map) checkArguments() (faults fault.List) {
	check := func(argument string, given bool) {
		if !given || slices.Contains(m.takes, argument) {
			return
		}
		var fitting []string
		for _, k := range kinds {
			if slices.Contains(k.takes, argument) {
				fitting = append(fitting, k.name)
			}
		}
		faults.Add("%s goes only with returns %s: leave one of them out", argument, strings.Join(fitting, " or "))
	}
	check("labels", m.Labels != nil)
	check("fields", m.Fields != nil)
	check("combine", m.Combine != "")
	check("header", m.Records.Header != nil)
	check("columns", m.Records.Columns != nil)
	check("where", m.Records.Where != nil)
	check("sample", m.Records.Sample > 0)
	if !m.perRecord && m.PieceSize < records.MinPiece {
		faults.Add("piece_size must be %d or more, but with labels or fields", records.MinPiece)
	}
	return faults
}

// refuseStrayBytes is for a result that would pass the damage on as the user's own text.
func (m *Map) refuseStrayBytes() (faults fault.List) {
	for _, source := range m.set.Sources {
		if source.Stray > 0 {
			faults.Add("files: line %d of “%s” is not UTF-8 text; convert the file to UTF-8", source.Stray, source.Name)
		}
	}
	return faults
}

// all returns every record.
func (m *Map) all() records.Piece {
	ids := make(records.Piece, len(m.set.Records))
	for i := range ids {
		ids[i] = int32(i)
	}
	return ids
}

func (m *Map) packing(size int) records.Packing {
	if m.perRecord {
		return records.Packing{Bytes: size, Records: recordsPerRequest}
	}
	return records.Packing{Bytes: size, Unbroken: true}
}

// Size is that of the records to be asked about, in bytes.
func (m *Map) Size() int { return m.set.Size(m.all()) }

// Room is the memory that the map will need, beside that of its files.
func (m *Map) Room() int {
	const perRecord = 24
	room := perRecord * len(m.set.Records)
	if m.name == "text" { // A translation is often a little longer.
		room += m.Size() * 5 / 4
	}
	return room
}

// rangeOf names the lines of a finding.
func (m *Map) rangeOf(f finding) string {
	return m.set.Range(m.set.Records[f.first], m.set.Records[f.first+f.count-1])
}
