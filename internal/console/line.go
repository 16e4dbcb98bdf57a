package console

// Parsing the command line.

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/tool"
)

const usage = `thinking-agent-mcp is an MCP server that lets a thinking model hand tasks to a cheap,
fast model behind an OpenAI-compatible API.

Set SILICONFLOW_API_KEY, SILICONFLOW_MODEL and, for any other provider, SILICONFLOW_BASE_URL
in the environment. The prefixes OPENAI_ and DEEPSEEK_ work too.

  thinking-agent-mcp                      serve MCP on stdin and stdout
  thinking-agent-mcp check                show each setting, then make one tiny call
  thinking-agent-mcp call [FLAGS] [TEXT]  give the model one task; piped input goes before TEXT
      git diff | thinking-agent-mcp call "Write a commit message for this."
%s  thinking-agent-mcp help [COMMAND]       show this, with the flags of a command
  thinking-agent-mcp version

Flags:
`

// A Line is a parsed command line.
type Line struct {
	CommandName string // Or "" to serve.
	ConfigFile  string

	flags         *flag.FlagSet
	commands      map[string]Command
	typed         Typed
	help, version bool
	asJSON        bool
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
	case line.help:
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

// parse parses flags, a command and its text, in any order. Package flag would stop at the text.
func (l *Line) parse(words []string) (err error) {
	var onlyText, textHasEnded bool
	for len(words) > 0 && err == nil {
		word := words[0]
		words = words[1:]
		switch {
		case word == "--" && !onlyText:
			onlyText = true
		case looksLikeFlag(word) && !onlyText:
			words, err = l.setFlag(word, words)
			textHasEnded = l.typed.Words != nil
		case l.CommandName == "":
			err = l.setCommand(word)
		case textHasEnded:
			err = fmt.Errorf("unexpected %q: keep the text together, and repeat a flag for each value", word)
		default:
			l.typed.Words = append(l.typed.Words, word)
		}
	}
	if err != nil || l.typed.Words == nil {
		return err
	}
	if l.CommandName == "check" || l.typed.Arguments["input_text"] != nil {
		return fmt.Errorf("unexpected %q", l.typed.Words[0])
	}
	l.typed.Arguments["input_text"] = []string{strings.Join(l.typed.Words, " ")}
	return nil
}

// looksLikeFlag tells -name and --name=value from text such as -5 or "- a list".
func looksLikeFlag(word string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
	isName := strings.IndexFunc(name, unicode.IsLetter) == 0 && !strings.ContainsAny(name, " \n")
	return strings.HasPrefix(word, "-") && isName
}

// setFlag sets the flag that a word names, and returns the words after its value.
func (l *Line) setFlag(word string, after []string) (rest []string, err error) {
	name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
	f := l.flags.Lookup(strings.ReplaceAll(name, "-", "_"))
	switch {
	case name == "h" || name == "help":
		l.help = true
		return after, nil
	case f == nil:
		return nil, fmt.Errorf("there is no flag -%s; if it is a word of the text, put -- before that", name)
	}
	_, isSwitch := f.Value.(interface{ IsBoolFlag() bool })
	isBool := func(word string) bool { return strings.EqualFold(word, "true") || strings.EqualFold(word, "false") }
	switch {
	case hasValue:
	case len(after) > 0 && (!isSwitch || isBool(after[0])):
		value = after[0]
		after = after[1:]
	case isSwitch:
		value = "true"
	default:
		return nil, fmt.Errorf("-%s needs a value", name)
	}
	return after, f.Value.Set(value)
}

// setCommand takes the first word that is no flag, and declares the flags of its command.
func (l *Line) setCommand(word string) error {
	command, callsTool := l.commands[word]
	switch {
	case word == "help":
		l.help = true
	case word == "version":
		l.version = true
	case slices.Contains([]string{".js", ".mjs", ".ts"}, filepath.Ext(word)):
		// This server replaces one in TypeScript, and a client's entry for that one still names its script.
	case callsTool:
		l.typed.Arguments.Declare(l.flags, command.Args)
		l.flags.BoolVar(&l.asJSON, "json", false, "Print the result as JSON.")
		l.CommandName = word
	case word == "check":
		l.CommandName = word
	default:
		return fmt.Errorf("unknown command %q", word)
	}
	return nil
}
