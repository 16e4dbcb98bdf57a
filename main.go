// Thinking-agent-mcp is an MCP server that lets a thinking model hand
// self-contained tasks to a cheap, fast model behind an OpenAI-compatible API.
//
// An MCP client starts it. To try it by hand, set a key and a model (see -h), and run:
//
//	thinking-agent-mcp call "Name three prime numbers."
//
// This package is the whole server and its tool, chat_agent. Read it in this order:
//
//	main.go    flags, signals and wiring, and the commands for people
//	config.go  what each setting means
//	mcp.go     MCP's methods, and the JSON-RPC loop under them
//	agent.go   the tool
//	errors.go  what to do about each failure
//
// A request goes straight down, and its answer straight back up:
//
//	stdin → mcp.go → agent.go → internal/chat → provider
//
// A plain go build adds an extension with more tools, which this package knows only as
// a tool.Extension. go build -tags core leaves it out. docs/learn-mcp.md follows one exchange.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/extension"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

const (
	programName = "thinking-agent-mcp"
	version     = "2.0.0"
)

const (
	exitOK = iota
	exitFailed
	exitUsage
)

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

// A process is all that the program takes from its surroundings, so that a
// test can supply its own.
type process struct {
	args           []string
	getenv         func(string) string
	stdin          io.Reader
	stdout, stderr io.Writer
	dirs           settings.Dirs
	transport      func(connections int) chat.Transport
}

func main() {
	signal.Ignore(syscall.SIGPIPE) // Makes a closed stdout or stderr an error, not sudden death.
	ctx, stopCatching := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stopCatching) // A second signal kills.
	workDir, _ := os.Getwd()
	exe, _ := os.Executable()
	home, _ := os.UserHomeDir()
	os.Exit(run(ctx, process{
		args:      os.Args[1:],
		getenv:    os.Getenv,
		stdin:     os.Stdin,
		stdout:    os.Stdout,
		stderr:    os.Stderr,
		dirs:      settings.Dirs{Work: workDir, Exe: filepath.Dir(exe), Home: home},
		transport: chat.NewTransport,
	}))
}

// run is the whole program, and returns its exit status. When ctx is done it shuts down.
func run(ctx context.Context, p process) int {
	ext := extension.New(p.dirs)
	var opts options
	flags := flag.NewFlagSet(programName, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	err := opts.parse(flags, p.args, ext)
	switch {
	case err == flag.ErrHelp:
		fmt.Fprintf(p.stdout, usage, ext.Usage)
		flags.SetOutput(p.stdout)
		flags.PrintDefaults()
		return exitOK
	case err != nil:
		fmt.Fprintf(p.stderr, "%s: %v. Run it with -h for help.\n", programName, err)
		return exitUsage
	case opts.version:
		fmt.Fprintln(p.stdout, strings.TrimSpace(programName+" "+version+" "+ext.Build))
		return exitOK
	}

	cfg := loadConfig(p, opts.configFile, ext.Settings)
	log, flushLog := console.NewLog(p.stderr, cfg.logLevel)
	defer flushLog()
	for _, problem := range cfg.skipped {
		log.Warn("skipped a source of settings", "why", problem)
	}
	cfg.provider.UserAgent = programName + "/" + version
	cfg.provider.Transport = p.transport(cfg.provider.Concurrency)
	cfg.provider.Log = log
	a := &agent{cfg: cfg, provider: chat.New(cfg.provider), remedies: maps.Clone(remedies)}
	if opts.commandName != "" {
		a.console = true
		cfg.stop = nil // A person wants the whole answer.
	}
	service := a.start(ext, p, log)
	if service.Stop != nil {
		defer service.Stop()
	}

	switch opts.commandName {
	case "":
		return serve(ctx, p, cfg, service, log)
	case "check":
		return a.check(ctx, p, service)
	}
	return a.runCommand(ctx, p, service, opts)
}

// start returns the tools to offer: chat_agent, or whatever the extension makes of it.
func (a *agent) start(ext tool.Extension, p process, log *slog.Logger) tool.Service {
	maps.Copy(a.remedies, ext.Remedies)
	host := tool.Host{
		ChatAgent:    a.chatAgent(),
		TaskArgs:     taskArgs,
		Defaults:     defaults,
		Provider:     a.cfg.provider,
		Log:          log,
		NewTool:      a.newTool,
		EncodeResult: a.encodeResult,
	}
	if a.console {
		host.Console = p.stderr
	}
	service := ext.Start(host)
	a.cfg.problems = append(a.cfg.problems, service.Problems...)
	a.reserved = service.Reserved
	return service
}

// serve is the program as an MCP client starts it.
func serve(ctx context.Context, p process, cfg *config, service tool.Service, log *slog.Logger) int {
	if console.IsTerminal(p.stdin) {
		fmt.Fprintln(p.stderr, programName, "is waiting for an MCP client on stdin. For other uses, see -h. Ctrl-C quits.")
	}
	for _, problem := range cfg.problems {
		log.Error("calls will fail", "why", cfg.redact(problem))
	}
	s := &server{
		info:         serverInfo{programName, version},
		instructions: instructions + service.Instructions,
		tools:        service.Tools,
		log:          log,
	}
	s.serve(ctx, p.stdin, p.stdout)
	return exitOK
}

// ── The commands for people ──

// options holds the parsed command line.
type options struct {
	commandName string // Or "" to serve.
	configFile  string
	version     bool

	// For a command that calls a tool.
	command   tool.Command
	arguments args.Flags
	asJSON    bool
}

// parse parses the flags, and then a command with flags of its own.
func (o *options) parse(flags *flag.FlagSet, words []string, ext tool.Extension) error {
	flags.StringVar(&o.configFile, "config", "", "Read settings from this `FILE`, in place of .env and test/config.json.")
	flags.BoolVar(&o.version, "version", false, "Print the version.")
	commands := map[string]tool.Command{"call": {Tool: "chat_agent", Args: taskArgs(&tool.Task{})}}
	if ext.Flags != nil {
		maps.Copy(commands, ext.Flags(flags, taskArgs))
	}
	err := flags.Parse(words)
	if err == nil && slices.Contains([]string{".js", ".mjs", ".ts"}, filepath.Ext(flags.Arg(0))) {
		// This server replaces one in TypeScript, and a client's entry for that one still names its script.
		err = flags.Parse(flags.Args()[1:])
	}
	if err != nil || flags.NArg() == 0 {
		return err
	}

	o.commandName = flags.Arg(0)
	o.command = commands[o.commandName]
	if o.command.Tool == "" && o.commandName != "check" {
		return fmt.Errorf("unknown command %q", o.commandName)
	}
	o.arguments = args.Flags{}
	o.arguments.Declare(flags, o.command.Args)
	if o.command.Tool != "" {
		flags.BoolVar(&o.asJSON, "json", false, "Print the result as JSON.")
	}
	err = flags.Parse(flags.Args()[1:])
	if err != nil || flags.NArg() == 0 {
		return err
	}
	return o.parseText(flags)
}

// parseText takes the words after a command's flags as input_text.
func (o *options) parseText(flags *flag.FlagSet) error {
	for _, word := range flags.Args() {
		name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if strings.HasPrefix(word, "-") && flags.Lookup(name) != nil {
			return fmt.Errorf("%s must come before the text", word)
		}
	}
	if o.command.Tool == "" || o.arguments["input_text"] != nil {
		return fmt.Errorf("unexpected %q after the flags", flags.Arg(0))
	}
	o.arguments["input_text"] = []string{strings.Join(flags.Args(), " ")}
	if o.command.CheckText == nil {
		return nil
	}
	return o.command.CheckText(flags.Args())
}

// runCommand makes one call. It prints the answer on stdout, and all else on stderr.
func (a *agent) runCommand(ctx context.Context, p process, service tool.Service, opts options) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answer := console.Answer{Out: p.stdout, Key: a.cfg.provider.Key, OnError: cancel}
	call := tool.Call{ReportProgress: func(fmt.Stringer) {}}
	if !opts.asJSON {
		call.Echo = answer.Add
	}

	var problems fault.List
	if opts.commandName == "call" {
		problems = prependStdin(ctx, p, opts.arguments, opts.command.Hide)
	}
	if problems == nil {
		call.Arguments, problems = opts.arguments.Values()
	}
	output := a.output(tool.Result{Err: problems.Err()})
	if problems == nil {
		i := slices.IndexFunc(service.Tools, func(t tool.Tool) bool { return t.Name == opts.command.Tool })
		output = service.Tools[i].Run(ctx, call)
	}

	r := output.Result
	if opts.asJSON {
		answer.Finish(output.Text)
	} else {
		exact := answer.Finish(r.Heading + r.Content)
		if !exact {
			r.Notes = append(r.Notes, "What was printed as it arrived turned out not to be the answer, which follows it.")
		}
		a.printRemarks(p.stderr, r)
	}
	if answer.Err != nil {
		fmt.Fprintln(p.stderr, "error: the answer could not be written:", answer.Err)
	}
	if answer.Err != nil || r.Err != nil || r.Incomplete {
		return exitFailed
	}
	return exitOK
}

// prependStdin puts what is piped in before input_text. It reads a terminal only if there is no input_text.
func prependStdin(ctx context.Context, p process, arguments args.Flags, hide func(string) (string, string)) fault.List {
	text := strings.Join(arguments["input_text"], " ")
	if console.IsTerminal(p.stdin) {
		if text != "" {
			return nil
		}
		fmt.Fprintln(p.stderr, "Type the task, then Ctrl-D (on Windows, Ctrl-Z and Enter).")
	}
	var data []byte
	done := make(chan error, 1)
	go func() { // A Read cannot be interrupted, and Ctrl-C must end the wait.
		var err error
		data, err = io.ReadAll(io.LimitReader(p.stdin, tool.MaxPrompt+1))
		done <- err
	}()
	var err error
	select {
	case <-ctx.Done():
		return fault.List{"stdin had not ended; if nothing is piped in, add </dev/null"}
	case err = <-done:
	}
	if len(data) > tool.MaxPrompt {
		err = errors.New("it is over the limit of 16 MiB, so split the task")
	}
	if err != nil {
		return fault.List{"stdin cannot be read: " + err.Error()}
	}
	piped := strings.TrimPrefix(string(data), "\ufeff")
	if hide != nil {
		var note string
		piped, note = hide(piped)
		if note != "" {
			fmt.Fprintln(p.stderr, "note:", note)
		}
	}
	if piped != "" && text != "" {
		piped = strings.TrimSuffix(piped, "\n") + "\n\n"
	}
	arguments["input_text"] = []string{piped + text}
	return nil
}

// check shows each setting and where it came from, and tries them.
func (a *agent) check(ctx context.Context, p process, service tool.Service) int {
	var report strings.Builder
	table := tabwriter.NewWriter(&report, 0, 0, 2, ' ', 0)
	for _, o := range a.cfg.origins {
		fmt.Fprintf(table, "%s\t%s\tfrom %s\n", o.name, cmp.Or(o.value, "(not set)"), o.source)
	}
	table.Flush()
	fmt.Fprintf(&report, "\nThe %s* variables are in use. Prompts go to %s.\n", a.cfg.family.Prefix, a.cfg.provider.URL())
	console.Print(p.stdout, a.cfg.redact(report.String()+strings.Join(service.Summary, "")))

	began := time.Now()
	r := a.chatAgent().Run(ctx, tool.Call{
		Arguments:      wire.Members([]byte(`{"input_text":"Reply with the one word: ready","max_tokens":64}`)),
		ReportProgress: func(fmt.Stringer) {},
	}).Result
	a.printRemarks(p.stderr, r)
	if r.Err != nil {
		return exitFailed
	}
	took := time.Since(began).Round(time.Millisecond)
	line := fmt.Sprintf("OK: %s answered %s in %v.\n", r.Model, fault.Quote(r.Content), took)
	console.Print(p.stdout, a.cfg.redact(line))
	return exitOK
}

// printRemarks prints all that a result has to say, except its answer.
func (a *agent) printRemarks(w io.Writer, r *tool.Result) {
	lines := r.Remarks
	for _, note := range r.Notes {
		lines = append(lines, "note: "+note)
	}
	if r.Err != nil {
		lines = append(lines, "error: "+a.statusOf(r.Err).Error)
	}
	for _, line := range lines {
		console.Print(w, a.cfg.redact(line+"\n"))
	}
}
