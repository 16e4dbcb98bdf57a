package console

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/tool"
)

// Parsing the command line.

const usage = `thinking-agent-mcp is an MCP server that lets a thinking model hand tasks to a cheap,
fast model behind an OpenAI-compatible API.

Set OPENAI_API_KEY, OPENAI_MODEL and, for another provider, OPENAI_BASE_URL in the
environment. The prefixes DEEPSEEK_ and SILICONFLOW_ work too.

  thinking-agent-mcp                      serve MCP on stdin and stdout
  thinking-agent-mcp check                show each setting, then make one tiny call
  thinking-agent-mcp call [FLAGS] [TEXT]  give the model one task; piped input goes before TEXT
      git diff | thinking-agent-mcp call "Write a commit message for this."
%s
Add -h to a command for its own flags.

Flags:
`

// A Line is a parsed command line.
type Line struct {
	CommandName string // Or "" to serve.
	ConfigFile  string

	flags    *flag.FlagSet
	commands map[string]Command
	typed    Typed
	version  bool
	asJSON   bool
}

// Parse parses the words of the command line. If they ask only for help
// or the version, or are wrong, it answers them, and returns nil and the exit status.
func (c Console) Parse(words []string) (line *Line, status int) {
	line = &Line{flags: flag.NewFlagSet(c.Name, flag.ContinueOnError), typed: Typed{Arguments: args.Flags{}}}
	flags := line.flags
	flags.SetOutput(io.Discard)
	const configHelp = "Read settings from this `FILE`, in place of .env and test/config.json."
	flags.StringVar(&line.ConfigFile, "config", "", configHelp)
	flags.BoolVar(&line.version, "version", false, "Print the version.")
	prepare := func(typed *Typed) error { return typed.PrependStdin(nil) }
	line.commands = map[string]Command{"call": {Tool: "chat_agent", Args: c.TaskArgs(&tool.Task{}), Prepare: prepare}}
	if c.Additions.Declare != nil {
		maps.Copy(line.commands, c.Additions.Declare(flags, c.TaskArgs))
	}

	err := line.parse(words)
	switch {
	case err == flag.ErrHelp:
		fmt.Fprintf(c.Stdout, usage, c.Additions.Usage)
		flags.SetOutput(c.Stdout)
		flags.PrintDefaults()
		return nil, ExitOK
	case err != nil:
		return nil, c.wrongUsage(err)
	case line.version:
		fmt.Fprintln(c.Stdout, strings.TrimSpace(c.Name+" "+c.Version+" "+c.Additions.Build))
		return nil, ExitOK
	}
	return line, ExitOK
}

func (c Console) wrongUsage(err error) int {
	fmt.Fprintf(c.Stderr, "%s: %v. Run it with -h for help.\n", c.Name, err)
	return ExitUsage
}

// parse parses the flags, and then a command with flags of its own.
func (l *Line) parse(words []string) error {
	flags := l.flags
	err := flags.Parse(words)
	if err == nil && slices.Contains([]string{".js", ".mjs", ".ts"}, filepath.Ext(flags.Arg(0))) {
		// This server replaces one in TypeScript, and a client's entry for that one still names its script.
		err = flags.Parse(flags.Args()[1:])
	}
	if err != nil || flags.NArg() == 0 {
		return err
	}

	l.CommandName = flags.Arg(0)
	command, callsTool := l.commands[l.CommandName]
	if !callsTool && l.CommandName != "check" {
		return fmt.Errorf("unknown command %q", l.CommandName)
	}
	l.typed.Arguments.Declare(flags, command.Args)
	if callsTool {
		flags.BoolVar(&l.asJSON, "json", false, "Print the result as JSON.")
	}
	err = flags.Parse(flags.Args()[1:])
	if err != nil || flags.NArg() == 0 {
		return err
	}
	for _, word := range flags.Args() {
		name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if strings.HasPrefix(word, "-") && flags.Lookup(name) != nil {
			return fmt.Errorf("%s must come before the text", word)
		}
	}
	if !callsTool || l.typed.Arguments["input_text"] != nil {
		return fmt.Errorf("unexpected %q after the flags", flags.Arg(0))
	}
	l.typed.Words = flags.Args()
	l.typed.Arguments["input_text"] = []string{strings.Join(flags.Args(), " ")}
	return nil
}
