package ext

import (
	"context"
	"math"
	"strings"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/mapper/kinds"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

// What the two handlers of chat_agent_map share: most arguments, reading the files, and saving the result.

const defaultReview = 10

// A mapCall is one call of chat_agent_map, with or without a question.
type mapCall struct {
	ext   *extension
	files *fileAccess

	paths, labels, known             []string
	options                          records.Options
	returns, labelColumn, by, saveTo string
	sample, review, audit            *int

	fileNotes []string
}

// A map numbers its own marks, so that the same call again has the same text, and finds it in the journal.
func (e *extension) newMapCall() mapCall {
	return mapCall{ext: e, files: e.newFileAccess(&secret.Numbering{})}
}

func (c *mapCall) commonArgs() args.Set {
	const returnsHelp = "answers (default): one for each piece. lines: those that match. counts (default with labels). " +
		"labels, fields: each record's. table: CSV with new columns. text: the files, rewritten. patch: a diff."
	o := &c.options
	return args.Set{
		required(args.Strings(&c.paths, "files", "Paths, globs (docs/**/*.md), ranges (a.log:10-90); !*.tmp leaves out.")),
		namesArg(&c.labels, "labels", "Every kind that a record can be, in plain words."),
		enumArg(&c.returns, "returns", kinds.Taking(""), returnsHelp),
		unbounded(args.Int(&o.Header, "header", 0, math.MaxInt32, "A CSV header's line; 0 for none.")),
		listArg(&o.Columns, "columns", "The only CSV columns that the worker sees.", parseID),
		listArg(&o.Where, "where", "Only the CSV rows with, say, label=bug or confidence<80.", wire.String),
		listArg(&c.known, "known", "Corrections to a saved table, as in a.csv:30: bug.", wire.String),
		idArg(&c.by, "by", "Count a saved table's labels for each value of this column."),
		args.Int(&c.audit, "audit", table.MinAudit, table.MaxAudit, "Rows of a saved table for you to label blind."),
		idArg(&c.labelColumn, "label_column", "Where examples, or a saved table, has its labels."),
		unbounded(args.Int(&c.sample, "sample", 1, math.MaxInt32, "Try so many records; estimates counts and cost.")),
		args.Int(&c.review, "review", 0, table.MaxUnsure, "The most entries in unsure.").Default(defaultReview),
		listedIf(c.ext.out != nil, args.String(&c.saveTo, "save_to", "A new file for content; for text, also a folder/.")),
	}
}

// read returns the call's files. It may return none and no problem, if another part of the call will say why.
func (c *mapCall) read(ctx context.Context) (read []textfile.File, problems fault.List) {
	if c.paths != nil && len(c.paths) == 0 {
		return nil, fault.List{"files must name at least one file"}
	}
	request := files.Request{Paths: c.paths, Limit: work.MaxInput}
	request.TopLines = valueOr(c.options.Header, 1) + csv.TopLines
	request.WithWhole = kinds.NeedsWholeFiles(c.returns)
	read, c.fileNotes, problems = c.files.read(ctx, request)
	if c.files.refusal != nil {
		return nil, nil
	}
	return read, problems
}

// save saves the content of an outcome, or returns why it cannot.
func (c *mapCall) save(ctx context.Context, o work.Outcome, content report.Content) (*report.Saved, *fault.Error) {
	if content.AllowsGaps {
		o.Missed = nil
	}
	s, err := c.files.save(ctx, o, c.saveTo, content.Outputs...)
	if err != nil {
		return nil, err
	}
	if c.files.hasSecrets() { // The file has them back, and the caller must not see them.
		var marked files.Receipt
		content.Write(&marked, false)
		s.Begins = fault.Shorten(marked.Start, beginsLength)
	}
	if content.HasOwnRows {
		header, _, _ := strings.Cut(strings.TrimPrefix(s.Begins, textfile.BOM), "\n")
		s.Begins = fault.Excerpt(header, beginsLength)
	}
	return s, nil
}

// textOf returns content for a result. What is printed for a person may well become a file, so it has its credentials.
func textOf(content report.Content, worker *tool.Worker) string {
	var text strings.Builder
	content.Write(&text, worker.Echo != nil)
	return text.String()
}

// Close frees the paths that the call meant to save to.
func (c *mapCall) Close() { c.files.close() }
