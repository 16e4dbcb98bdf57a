package ext

import (
	"context"
	"flag"
	"fmt"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/tool"
)

// What the extension adds to the command line.

const usage = `  thinking-agent-mcp map [FLAGS] TEXT     run one instruction over every record of some files
      thinking-agent-mcp -root . map -files tickets.csv -labels bug,billing,other "What is each about?"
`

func (e *extension) declare(flags *flag.FlagSet, taskArgs func(*tool.Task) args.Set) map[string]console.Command {
	e.host.TaskArgs = taskArgs
	flags.StringVar(&e.outFlag, "out", "", "Allow new files, and the progress of maps, to be saved below this `DIR`.")
	const rootHelp = "Allow files below this `DIR` to be sent to the provider. May be repeated."
	flags.Func("root", rootHelp, func(dir string) error {
		e.rootFlags = append(e.rootFlags, dir)
		return nil
	})
	return map[string]console.Command{
		"call": {Tool: agentTool, Args: e.newAgentHandler().Args(), Prepare: e.prepareCall, Describe: describeCall},
		"map":  {Tool: mapTool, Args: e.newMapHandler().Args(), Prepare: e.prepareMap, Describe: describeMap, Watch: watch},
	}
}

// prepareCall puts what is piped in before the task, with marks for its credentials.
func (e *extension) prepareCall(typed *console.Typed) error {
	err := e.checkText(typed.Words)
	if err != nil {
		return err
	}
	return typed.PrependStdin(func(piped string) string {
		f, err := e.newFileAccess().reader.Piped(context.Background(), "stdin", []byte(piped))
		if err != nil || f.RedactedLine == 0 || f.InvalidLine > 0 { // What is not text is refused, and never sent.
			return piped
		}
		typed.Notes = append(typed.Notes, fmt.Sprintf("%sstdin:%d.", files.RedactedNote, f.RedactedLine))
		return f.Text
	})
}

func (e *extension) prepareMap(typed *console.Typed) error { return e.checkText(typed.Words) }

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
