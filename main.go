// Thinking-agent-mcp is an MCP server that lets a thinking model hand
// self-contained tasks to a cheap, fast model behind an OpenAI-compatible API.
//
// It needs SILICONFLOW_API_KEY and SILICONFLOW_MODEL, and for any provider but
// SiliconFlow also SILICONFLOW_BASE_URL, in the environment or in .env. An MCP
// client starts it. To try it by hand:
//
//	thinking-agent-mcp check
//	thinking-agent-mcp call "Name three prime numbers."
//
// The five files on top are the whole of it as a server. Read them in this order:
//
//	main.go    flags and signals; wires the rest, and has the commands for people
//	config.go  what each setting means
//	mcp.go     MCP's methods, and the JSON-RPC loop under them
//	agent.go   the tools
//	errors.go  what the caller should do about each failure
//
// A request goes straight down from there, and its answer straight back up:
//
//	stdin → mcp.go → agent.go → internal/maps → internal/work → internal/chat → provider
//
// docs/design.md has the layers, and docs/learn-mcp.md follows one exchange.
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
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/jobs"
	"thinking-agent-mcp/internal/wire"
	"thinking-agent-mcp/internal/work"
)

const (
	programName = "thinking-agent-mcp"
	version     = "1.2.0"
)

const (
	exitOK = iota
	exitFailed
	exitUsage
)

const synopsis = `Usage:
  thinking-agent-mcp [-config FILE] [-root DIR]... [-out DIR]
                                      serve MCP on stdin and stdout
  thinking-agent-mcp [...] call [-json] [-ARG VALUE]... [TEXT]
                                      make one chat_agent call; without TEXT, read stdin
  thinking-agent-mcp [...] map [-json] [-ARG VALUE]... TEXT
                                      make one chat_agent_map call
  thinking-agent-mcp [...] check      show each setting, then make one tiny call
  thinking-agent-mcp -version

Set SILICONFLOW_API_KEY, SILICONFLOW_MODEL and, for another provider,
SILICONFLOW_BASE_URL, in the environment or in .env. "call -h" and "map -h"
list the arguments.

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
	transport       func(connections int) chat.Transport
}

func main() {
	signal.Ignore(syscall.SIGPIPE) // Makes a closed stdout or stderr an error, not sudden death.
	ctx, stopCatching := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stopCatching) // A second signal kills.
	workDir, _ := os.Getwd()
	exe, _ := os.Executable()
	os.Exit(run(ctx, process{
		args:      os.Args[1:],
		getenv:    os.Getenv,
		stdin:     os.Stdin,
		stdout:    os.Stdout,
		stderr:    os.Stderr,
		workDir:   workDir,
		exeDir:    filepath.Dir(exe),
		transport: chat.NewTransport,
	}))
}

// run is the whole program, and returns its exit status. When ctx is done it winds up at once.
func run(ctx context.Context, p process) int {
	var asked commandLine
	flags := flag.NewFlagSet(programName, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	err := asked.parse(flags, p.args)
	switch {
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

	cfg := loadConfig(p, asked)
	log, flushLog := console.NewLog(p.stderr, cfg.logLevel)
	defer flushLog()
	for _, problem := range cfg.unreadable {
		log.Warn("a settings file was passed over", "why", problem)
	}
	provider := cfg.provider
	provider.UserAgent = programName + "/" + version
	provider.Transport = p.transport(provider.Concurrency)
	provider.Log = log
	a := &agent{cfg: cfg, provider: chat.New(provider), jobs: jobs.Store{WaitTool: waitTool, Log: log}}
	switch asked.command {
	case "call", "map":
		return runOrder(ctx, a, p, asked)
	case "check":
		return check(ctx, a, p)
	}
	return serve(ctx, a, p, log)
}

// serve is the program as an MCP client starts it.
func serve(ctx context.Context, a *agent, p process, log *slog.Logger) int {
	if console.IsTerminal(p.stdin) {
		fmt.Fprintln(p.stderr, programName, "is waiting for an MCP client on stdin. For other uses, see -h. Ctrl-C quits.")
	}
	for _, why := range a.cfg.faults {
		log.Error("calls will fail", "why", a.cfg.blank(why))
	}
	defer a.jobs.Close()
	s := &server{info: serverInfo{programName, version}, instructions: instructions, tools: a.tools(), log: log}
	s.serve(ctx, p.stdin, p.stdout)
	return exitOK
}

// A commandLine is what the program was asked to do.
type commandLine struct {
	command         string // Or "" to serve.
	configFile, out string
	roots           []string
	version         bool

	// For call and map.
	order     order
	arguments args.Flags
	asJSON    bool
}

// parse takes the flags, and then a command with flags of its own.
func (c *commandLine) parse(flags *flag.FlagSet, words []string) error {
	flags.StringVar(&c.configFile, "config", "", "read settings from this `FILE`, in place of .env and test/config.json")
	flags.StringVar(&c.out, "out", "", "let save_to make new files, and maps keep their results, below this `DIR`")
	flags.BoolVar(&c.version, "version", false, "print the version")
	flags.Func("root", "let the argument files read below this `DIR`; may be repeated", func(dir string) error {
		c.roots = append(c.roots, dir)
		return nil
	})
	err := flags.Parse(words)
	if err == nil && slices.Contains([]string{".js", ".mjs", ".ts"}, filepath.Ext(flags.Arg(0))) {
		err = flags.Parse(flags.Args()[1:]) // A client's entry for the TypeScript server still names its script.
	}
	if err != nil || flags.NArg() == 0 {
		return err
	}
	c.command = flags.Arg(0)
	switch c.command {
	case "call":
		return c.parseOrder(flags, new(chatOrder))
	case "map":
		return c.parseOrder(flags, new(mapOrder))
	case "check":
		err = flags.Parse(flags.Args()[1:])
		if err != nil || flags.NArg() == 0 {
			return err
		}
		return fmt.Errorf("check takes no argument, but got %q", flags.Arg(0))
	}
	return fmt.Errorf("unknown command %q", c.command)
}

// parseOrder takes each argument of a tool as a flag, and the words after them as input_text.
func (c *commandLine) parseOrder(flags *flag.FlagSet, o order) error {
	c.order = o
	c.arguments = args.Flags{}
	c.arguments.Declare(flags, o.arguments(&config{}))
	flags.BoolVar(&c.asJSON, "json", false, "print the result object")
	err := flags.Parse(flags.Args()[1:])
	if err != nil || flags.NArg() == 0 {
		return err
	}
	for _, word := range flags.Args()[1:] {
		name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if strings.HasPrefix(word, "-") && flags.Lookup(name) != nil {
			return fmt.Errorf("%s must come before the text", word)
		}
	}
	if c.arguments["input_text"] != nil {
		return errors.New("give TEXT or -input_text, not both")
	}
	c.arguments["input_text"] = []string{strings.Join(flags.Args(), " ")}
	return nil
}

// ── The commands for people ──

// runOrder makes one call. A person wants the whole answer, so there is no default stop, job or page.
func runOrder(ctx context.Context, a *agent, p process, asked commandLine) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.cfg.stop = nil
	a.oneCall = true
	out := console.Answer{Out: p.stdout, Key: a.cfg.provider.Key, OnError: cancel}

	timeout := callTimeout
	if asked.command == "map" {
		timeout = jobTimeout
	}
	c, _ := a.newCall(timeout) // It is the only one, so the server is not busy.
	defer c.account.Close()
	if !asked.asJSON {
		c.Echo = out.Add
	}
	values, faults := asked.values(ctx, p)
	stopProgress := func() {}
	if asked.command == "map" && console.IsTerminal(p.stderr) {
		stopProgress = console.ShowProgress(p.stderr, &c.Progress)
	}
	r := failure(invalid(faults))
	if faults == nil {
		r = c.perform(ctx, asked.order, values)
	}
	stopProgress()

	if asked.asJSON {
		out.Finish(a.seal(r).Text)
	} else {
		printResult(&out, p.stderr, a.cfg, r)
	}
	if out.Err != nil {
		fmt.Fprintln(p.stderr, "error: the answer could not be written:", out.Err)
	}
	if out.Err != nil || !r.Success {
		return exitFailed
	}
	return exitOK
}

// values returns the arguments as a client would have sent them. A call without TEXT reads it from stdin.
func (c *commandLine) values(ctx context.Context, p process) (wire.Object, fault.List) {
	if c.command == "call" && c.arguments["input_text"] == nil {
		text, err := readTask(ctx, p)
		if err != nil {
			return nil, fault.List{err.Error()}
		}
		c.arguments["input_text"] = []string{text}
	}
	return c.arguments.Values()
}

func readTask(ctx context.Context, p process) (string, error) {
	if console.IsTerminal(p.stdin) {
		fmt.Fprintln(p.stderr, "Type the task, then Ctrl-D (on Windows, Ctrl-Z and Enter).")
	}
	var text []byte
	read := make(chan error, 1)
	go func() { // Only so can Ctrl-C end the wait.
		var err error
		text, err = io.ReadAll(io.LimitReader(p.stdin, work.MaxPrompt+1))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", errors.New("stdin had not ended")
	case err := <-read:
		if err != nil {
			return "", fmt.Errorf("stdin cannot be read (%v)", err)
		}
	}
	if len(text) > work.MaxPrompt {
		return "", fmt.Errorf("stdin is over the limit of %d MiB: split the task", work.MaxPrompt>>20)
	}
	return strings.TrimPrefix(string(text), "\ufeff"), nil
}

// check shows each setting and where it came from, and tries them.
func check(ctx context.Context, a *agent, p process) int {
	table := tabwriter.NewWriter(p.stdout, 0, 0, 2, ' ', 0)
	for _, o := range a.cfg.origins {
		if o.value == "" {
			fmt.Fprintf(table, "%s\t(not set)\t\n", o.setting)
		} else {
			fmt.Fprintf(table, "%s\t%s\tfrom %s\n", o.setting, console.Printable(a.cfg.blank(o.value)), o.from)
		}
	}
	table.Flush()

	began := time.Now()
	c, _ := a.newCall(callTimeout)
	defer c.account.Close()
	r := c.perform(ctx, new(chatOrder), wire.Object{
		"input_text": wire.Encode("Reply with the one word: ready"),
		"max_tokens": wire.Encode(64),
		"stop":       wire.Encode([]string{}),
	})
	printRemarks(p.stderr, a.cfg, r)
	if !r.Success {
		return exitFailed
	}
	took := time.Since(began).Round(time.Millisecond)
	line := fmt.Sprintf("\nOK: %s answered %s in %v.\n", r.Model, fault.Quote(r.Content), took)
	console.Print(p.stdout, a.cfg.blank(line))
	return exitOK
}

// printResult prints the answer on stdout, and all else on stderr.
func printResult(out *console.Answer, stderr io.Writer, cfg *config, r result) {
	counts := countsTable(r)
	if r.isData && r.Saved == nil { // Nothing may stand before it, or "> new.csv" would give no table.
		console.Print(stderr, counts)
		counts = ""
	}
	exact := out.Finish(counts + r.Content)
	if !exact {
		r.Notes = append(r.Notes, "What was printed as it arrived turned out not to be the answer, which follows it.")
	}
	printRemarks(stderr, cfg, r)
}

// countsTable lists a map's counts, the largest first.
func countsTable(r result) (table string) {
	largestFirst := func(a, b string) int { return cmp.Or(r.Counts[b]-r.Counts[a], strings.Compare(a, b)) }
	for _, label := range slices.SortedFunc(maps.Keys(r.Counts), largestFirst) {
		table += fmt.Sprintf("%6d %s", r.Counts[label], label)
		if estimate, sampled := r.Estimate[label]; sampled {
			table += fmt.Sprintf(" (estimate for the whole: %d to %d)", estimate[0], estimate[1])
		}
		table += "\n"
	}
	return table
}

// printRemarks prints all that a result has to say, but for its answer.
func printRemarks(w io.Writer, cfg *config, r result) {
	remark := func(kind, text string) { console.Print(w, cfg.blank(kind+": "+text+"\n")) }
	if r.Vote != nil {
		remark("vote", string(wire.Encode(r.Vote)))
	}
	if r.Saved != nil {
		remark("saved", fmt.Sprintf("%s, %d bytes", r.Saved.Path, r.Saved.Bytes))
	}
	if r.Missed != nil {
		remark("missed", strings.Join(r.Missed, " "))
	}
	for _, doubt := range r.Unsure {
		remark("unsure", doubt)
	}
	for _, note := range r.Notes {
		remark("note", note)
	}
	if !r.Success {
		remark("error", r.Error)
	}
}
