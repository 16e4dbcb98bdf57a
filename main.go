// Thinking-agent-mcp is an MCP server that lets a thinking model hand
// self-contained tasks to a cheap, fast model behind an OpenAI-compatible API.
//
// An MCP client starts it. To try it by hand, set a key and a model (see -h), and run:
//
//	thinking-agent-mcp call "Name three prime numbers."
//
// This package is the heart of the server and its tool, chat_agent. Read it in this order:
//
//	main.go    signals and wiring
//	config.go  what each setting means
//	mcp.go     MCP's methods, and the JSON-RPC loop under them
//	agent.go   the tool
//	errors.go  what to do about each failure
//
// A request goes straight down, and its answer straight back up:
//
//	stdin → mcp.go → agent.go → internal/chat → provider
//
// The commands for people, such as call, are in internal/console.
// A plain go build adds an extension with more tools, which this package knows only as
// a tool.Extension. go build -tags core leaves it out. docs/learn-mcp.md follows one exchange.
package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/extension"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/tool"
)

const (
	programName = "thinking-agent-mcp"
	version     = "4.1.0"
)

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
	ext, additions := extension.New(p.dirs)
	terminal := console.Console{
		Stdin:     p.stdin,
		Stdout:    p.stdout,
		Stderr:    p.stderr,
		Name:      programName,
		Version:   version,
		TaskArgs:  taskArgs,
		Additions: additions,
	}
	line, status := terminal.Parse(p.args)
	if line == nil {
		return status
	}

	cfg := loadConfig(p, line.ConfigFile, ext.Settings)
	log, flushLog := console.NewLog(p.stderr, cfg.logLevel)
	defer flushLog()
	for _, problem := range cfg.skipped {
		log.Warn("skipped a source of settings", "why", problem)
	}
	cfg.provider.UserAgent = programName + "/" + version
	cfg.provider.Transport = p.transport(cfg.provider.Concurrency)
	cfg.provider.Log = log
	a := &agent{cfg: cfg, provider: chat.New(cfg.provider), remedies: maps.Clone(remedies)}
	if line.CommandName != "" {
		a.forPerson = true
		cfg.stop = nil // A person wants the whole answer.
	}
	service := a.start(ext, log)
	if service.Stop != nil {
		defer service.Stop()
	}

	if !a.forPerson {
		serve(ctx, p, cfg, service, log)
		return console.ExitOK
	}
	return terminal.Run(ctx, line, console.Server{
		Tools:        service.Tools,
		Secrets:      cfg.secrets,
		Settings:     cfg.secrets.Redact(cfg.describe() + strings.Join(service.Summary, "")),
		EncodeResult: a.encodeResult,
	})
}

// start returns the tools to offer: chat_agent, or whatever the extension makes of it.
func (a *agent) start(ext tool.Extension, log *slog.Logger) tool.Service {
	maps.Copy(a.remedies, ext.Remedies)
	host := tool.Host{
		ChatAgent:    a.chatAgent(),
		TaskArgs:     taskArgs,
		Defaults:     defaults,
		Provider:     a.cfg.provider,
		Secrets:      a.cfg.secrets,
		ProjectFile:  a.cfg.projectFile,
		Log:          log,
		ForPerson:    a.forPerson,
		NewTool:      a.newTool,
		EncodeResult: a.encodeResult,
	}
	service := ext.Start(host)
	a.cfg.problems = append(a.cfg.problems, service.Problems...)
	a.reserved = service.Reserved
	return service
}

// serve is the program as an MCP client starts it.
func serve(ctx context.Context, p process, cfg *config, service tool.Service, log *slog.Logger) {
	if console.IsTerminal(p.stdin) {
		fmt.Fprintln(p.stderr, programName, "is waiting for an MCP client on stdin. For other uses, see -h. Ctrl-C quits.")
	}
	for _, problem := range cfg.problems {
		log.Error("calls will fail", "why", cfg.secrets.Redact(problem))
	}
	s := &server{
		info:         serverInfo{programName, version},
		instructions: purpose + service.Purpose + instructions + service.Instructions,
		tools:        service.Tools,
		log:          log,
	}
	s.serve(ctx, p.stdin, p.stdout)
}
