package ext

// What the extension adds to the command line.

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/display"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/tool"
)

const usage = `  thinking-agent-mcp map [FLAGS] TEXT     run one instruction over every record of some files
      thinking-agent-mcp map -files tickets.csv -labels bug,billing,other "What is each about?"
`

func (e *extension) declare(flags *flag.FlagSet, taskArgs func(*tool.Task) args.Set) map[string]console.Command {
	e.host.TaskArgs = taskArgs
	e.flags = flags
	flags.StringVar(&e.outFlag, "out", "", "Allow new files, and the progress of maps, to be saved below this `DIR`.")
	const rootHelp = "Allow a model to have files below this `DIR` sent to the provider. May be repeated."
	flags.Func("root", rootHelp, func(dir string) error {
		e.rootFlags = append(e.rootFlags, dir)
		return nil
	})
	callArgs := without(e.newAgentHandler().Args(), "needs") // No handle outlives its process.
	watch := func(words fmt.Stringer, terminal io.Writer) func() { return display.Watch(words, &e.watched, terminal) }
	return map[string]console.Command{
		"call": {Tool: agentTool, Args: callArgs, Prepare: e.prepareCall, Describe: display.Call},
		"map": {
			Tool: mapTool, Args: e.newMapHandler().Args(), Prepare: e.prepareMap, Describe: display.Map, Watch: watch,
		},
	}
}

// prepareCall puts what is piped in before the task, with marks for its credentials.
func (e *extension) prepareCall(typed *console.Typed) error {
	err := e.prepare(typed)
	if err != nil {
		return err
	}
	return typed.PrependStdin(func(piped string) string {
		name := "stdin"
		if csv.IsTable(strings.TrimPrefix(piped, textfile.BOM)) {
			name = "stdin.csv" // So that no mark reaches past its cell.
		}
		read, notes, _ := e.newFileAccess(&e.marks).reader.ReadPiped(context.Background(), name, []byte(piped))
		if read == nil || read[0].RedactedLine == 0 || read[0].InvalidLine > 0 { // What is not text is refused later.
			return piped
		}
		typed.Notes = notes
		return read[0].Text
	})
}

// A pipedText is what a map reads in place of files.
type pipedText struct {
	name string
	text []byte
}

// prepareMap takes stdin for the files, if none is named.
func (e *extension) prepareMap(typed *console.Typed) error {
	err := e.prepare(typed)
	given := typed.Arguments
	if err != nil || given["files"] != nil {
		return err
	}
	e.piped = &pipedText{name: "stdin"}
	if !typed.StdinIsTerminal {
		e.piped.text, err = typed.ReadStdin(work.MaxInput)
	}
	if len(e.piped.text) == 0 && err == nil {
		return fmt.Errorf("%w: give -files, or pipe the records in", console.ErrUsage)
	}
	// A name says what kind of file it is.
	text := bytes.TrimPrefix(e.piped.text, []byte(textfile.BOM))
	if given["columns"] != nil || given["where"] != nil || given["header"] != nil || csv.IsTable(string(text)) {
		e.piped.name = "stdin.csv"
	} else if bytes.HasPrefix(text, []byte("[")) && json.Valid(text) {
		e.piped.name = "stdin.json"
	}
	given["files"] = []string{e.piped.name}
	return err
}

// prepare does what both commands need. Without -out, it lets a file be saved where the person says.
func (e *extension) prepare(typed *console.Typed) error {
	err := e.checkText(typed.Words)
	saveTo := typed.Arguments["save_to"]
	if err != nil || len(saveTo) != 1 || e.out != nil {
		return err
	}
	dir := e.dirs.Work
	if !filepath.IsLocal(saveTo[0]) {
		path := e.dirs.Abs(saveTo[0])
		dir = filepath.Dir(filepath.Clean(path))
		if files.IsFolder(saveTo[0]) {
			path += "/"
		}
		saveTo[0] = path
	}
	out, ok := files.OpenOut(dir)
	if !ok {
		return fmt.Errorf("save_to: %s is not a folder, and cannot be made", dir)
	}
	e.out = out
	return nil
}

// checkText refuses a file's name among the words of a task, where a shell leaves all but the first match of -files *.
func (e *extension) checkText(words []string) error {
	for _, word := range words {
		if files.Exists(e.dirs.Abs(word)) {
			return fmt.Errorf("%w: %q is a file, but would be sent as a word of the task. "+
				"Give each file its own -files, and put quotes around a glob and around the task", console.ErrUsage, word)
		}
	}
	return nil
}
