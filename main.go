// Thinking-agent-mcp is an MCP server that lets a thinking model hand
// self-contained tasks to a cheap, fast model behind an OpenAI-compatible API.
//
// It needs SILICONFLOW_API_KEY and SILICONFLOW_MODEL, and for any provider but
// SiliconFlow also SILICONFLOW_BASE_URL, in the environment or in .env. An MCP
// client starts it with no arguments. To try it by hand:
//
//	thinking-agent-mcp check
//	thinking-agent-mcp call "Name three prime numbers."
//
// A request goes straight down, and its answer straight back up:
//
//	stdin → jsonrpc.go → mcp.go → agent.go → chat.go → provider
//
// docs/design.md has the layers, and docs/learn-mcp.md follows one exchange.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
)

const (
	programName = "thinking-agent-mcp"
	version     = "1.0.0"
)

const (
	exitOK = iota
	exitFailed
	exitUsage
)

const synopsis = `Usage:
  thinking-agent-mcp [-config FILE] [-root DIR]...
                                          serve MCP on stdin and stdout
  thinking-agent-mcp [...] call [-json] [-ARG VALUE]... [TEXT]
                                          make one chat_agent call; without TEXT, read stdin
  thinking-agent-mcp [...] check          show each setting, then make one tiny call
  thinking-agent-mcp -version

Set SILICONFLOW_API_KEY, SILICONFLOW_MODEL and, for another provider,
SILICONFLOW_BASE_URL, in the environment or in .env. "call -h" lists the arguments.

Flags:
`

// A process is all that the program takes from its surroundings, so that a
// test can supply its own.
type process struct {
	args            []string
	getenv          func(string) string
	stdin           io.Reader
	stdout, stderr  io.Writer
	workDir, exeDir string
	transport       func(connections int) http.RoundTripper
}

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(70) // Little outlives a call, so a smaller heap costs little time.
	}
	signal.Ignore(syscall.SIGPIPE) // Makes a closed stdout or stderr an error, not sudden death.
	ctx, stopCatching := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stopCatching) // A second signal kills.
	workDir, _ := os.Getwd()
	exe, _ := os.Executable()
	os.Exit(run(ctx, process{os.Args[1:], os.Getenv, os.Stdin, os.Stdout, os.Stderr, workDir, filepath.Dir(exe), newTransport}))
}

// A commandLine is what the program was asked to do.
type commandLine struct {
	command    string // "call", "check", or "" to serve.
	configFile string
	roots      []string
	version    bool
	call       callCommand
}

func (c *commandLine) parse(flags *flag.FlagSet, args []string) error {
	flags.StringVar(&c.configFile, "config", "", "read settings from this `FILE`, in place of .env and test/config.json")
	flags.BoolVar(&c.version, "version", false, "print the version")
	flags.Func("root", "let the argument files read below this `DIR`; may be repeated", func(dir string) error {
		c.roots = append(c.roots, dir)
		return nil
	})
	err := flags.Parse(args)
	if err == nil && slices.Contains([]string{".js", ".mjs", ".ts"}, filepath.Ext(flags.Arg(0))) {
		err = flags.Parse(flags.Args()[1:]) // A client's entry for the TypeScript server still names its script.
	}
	if err != nil || flags.NArg() == 0 {
		return err
	}
	switch c.command = flags.Arg(0); c.command {
	case "call":
		return c.call.parse(flags, flags.Args()[1:])
	case "check":
		if err := flags.Parse(flags.Args()[1:]); err != nil || flags.NArg() == 0 {
			return err
		}
		return fmt.Errorf("check takes no argument, but got %q", flags.Arg(0))
	}
	return fmt.Errorf("unknown command %q", c.command)
}

// run is the whole program, and returns its exit status. When ctx is done it
// winds up at once.
func run(ctx context.Context, p process) int {
	var asked commandLine
	flags := flag.NewFlagSet(programName, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	switch err := asked.parse(flags, p.args); {
	case err == flag.ErrHelp:
		fmt.Fprint(p.stdout, synopsis)
		flags.SetOutput(p.stdout)
		flags.PrintDefaults()
		return exitOK
	case err != nil:
		fmt.Fprintf(p.stderr, "%s: %v. Run it with -h for help.\n", programName, err)
		return exitUsage
	case asked.version:
		fmt.Fprintln(p.stdout, programName, version)
		return exitOK
	}

	cfg := loadConfig(p.getenv, asked.configFile, p.workDir, p.exeDir)
	for _, dir := range asked.roots {
		cfg.addRoot(dir, p.workDir)
	}
	log, flushLog := newLog(p.stderr, cfg.logLevel)
	defer flushLog()
	for _, problem := range cfg.unreadable {
		log.Warn("a settings file was passed over", "why", problem)
	}
	a := &agent{cfg: cfg, provider: newProvider(cfg, p.transport(cfg.concurrency), log)}
	switch asked.command {
	case "call":
		return asked.call.run(ctx, a, p)
	case "check":
		return check(ctx, a, p)
	}

	if isTerminal(p.stdin) {
		fmt.Fprintf(p.stderr, "%s is waiting for an MCP client on stdin. To try it by hand, see -h. Ctrl-C quits.\n", programName)
	}
	for _, fault := range cfg.faults {
		log.Error("calls will fail", "why", blankKey(fault, cfg.key))
	}
	s := &server{info: serverInfo{programName, version}, instructions: instructions, tools: a.tools(), log: log}
	s.serve(ctx, p.stdin, p.stdout)
	return exitOK
}
