// Package console is the program as people use it: its command line, the commands that
// call a tool as a client would, and a log that never holds the program up.
package console

import (
	"errors"
	"flag"
	"fmt"
	"io"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/tool"
)

// The exit statuses.
const (
	ExitOK = iota
	ExitFailed
	ExitUsage
)

// A Console is the streams of the process, and what its commands are made of.
type Console struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	Name, Version string
	TaskArgs      func(*tool.Task) args.Set // Declares the arguments of chat_agent.
	Additions     Additions
}

// Additions are what an extension adds to the command line. The zero value adds nothing.
type Additions struct {
	Build string // Is printed after the version.
	Usage string // More lines for -h.

	// Declare declares more flags, and returns commands by name, which may replace the console's own.
	Declare func(flags *flag.FlagSet, taskArgs func(*tool.Task) args.Set) map[string]Command
}

// A Command makes one call of a tool.
type Command struct {
	Tool string
	Args args.Set // Each becomes a flag.

	// Prepare completes the arguments, from stdin for example. It may return an ErrUsage.
	Prepare func(*Typed) error
	// Watch, if not nil, shows progress until stop.
	Watch func(progress fmt.Stringer, stderr io.Writer) (stop func())
	// Describe, if not nil, puts into words what a result has beside its content, notes and error.
	Describe func(result []byte, arguments args.Flags) Description
}

// A Description is a result's details, for a person.
type Description struct {
	Heading    string   // Is printed before the content.
	Remarks    []string // Are printed on stderr.
	Incomplete bool     // Makes the exit status 1, even without an error.
}

// ErrUsage marks an error in how a command was typed.
var ErrUsage = errors.New("wrong usage")

// Typed is what a person has given to a command.
type Typed struct {
	Arguments args.Flags
	Words     []string // Those of its text, which Arguments has as input_text.
	Notes     []string // What Prepare has to say of it.

	// ReadStdin returns all of stdin, if that has at most limit bytes.
	ReadStdin       func(limit int) ([]byte, error)
	StdinIsTerminal bool
}
