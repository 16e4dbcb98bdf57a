// Lab shows a thinking model using thinking-agent-mcp, and measures whether it helps.
//
//	go run ./lab chat [-without-tool] [-tag NAME]
//	go run ./lab compare [-arms LIST] [-out DIR] [TASKS.jsonl]
//	go run ./lab review [-upper-bound] [-examples OLD.csv] [-audit N] DATA.csv KEY.csv
//
// It starts the real server and knows it only through MCP, so client.go is
// also an example of a client. docs/lab.md is the manual.
package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"

	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/settings"
)

const (
	labKeySetting = "THINKING_AGENT_LAB_API_KEY"
	bom           = "\ufeff"
)

const synopsis = `Usage:
  go run ./lab chat [flags]                    talk to a thinking model that has the server's tools
  go run ./lab compare [flags] [TASKS.jsonl]   score the same tasks with and without them
  go run ./lab review [flags] DATA.csv KEY.csv score labels by a strong model, by the worker, and by both

All read the server's settings. Add -h to any for its flags.
`

// A process is what the lab takes from its surroundings.
type process struct {
	args           []string
	environ        []string
	workDir        string
	stdin          io.Reader
	stdout, stderr io.Writer
	interrupts     <-chan os.Signal
}

func (p process) getenv(name string) (value string) {
	for _, pair := range p.environ {
		if v, ok := strings.CutPrefix(pair, name+"="); ok {
			value = v
		}
	}
	return value
}

// path resolves a name that the user typed.
func (p process) path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.workDir, name)
}

// interruptible returns a context that the next Ctrl-C cancels.
func (p process) interruptible() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		select {
		case <-p.interrupts:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func main() {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	workDir, _ := os.Getwd()
	os.Exit(run(process{os.Args[1:], os.Environ(), workDir, os.Stdin, os.Stdout, os.Stderr, interrupts}))
}

// A command declares its flags, checks them and the words after them, and runs.
type command interface {
	declare(*flag.FlagSet)
	prepare(p process, words []string) error
	files() map[string]string // The texts that the server must be able to read, by name.
	run(*lab) error
}

func run(p process) int {
	name := ""
	if len(p.args) > 0 {
		name = p.args[0]
	}
	cmd := map[string]command{"chat": &chatCommand{}, "compare": &compareCommand{}, "review": &reviewCommand{}}[name]
	if name == "-h" || name == "-help" || name == "--help" {
		fmt.Fprint(p.stdout, synopsis)
		return 0
	} else if cmd == nil {
		fmt.Fprint(p.stderr, synopsis)
		return 2
	}

	l := &lab{process: p}
	l.thinker.gate = &l.gate
	flags := flag.NewFlagSet("lab "+name, flag.ContinueOnError)
	flags.SetOutput(p.stderr)
	flags.StringVar(&l.serverCommand, "server", "", "the `COMMAND` that starts the MCP server (default: this checkout's)")
	flags.StringVar(&l.configFile, "config", "", "read settings from this `FILE`, and have the server do so")
	flags.StringVar(&l.thinker.model, "model", "", "the thinking model (default: the worker's)")
	flags.StringVar(&l.baseURL, "base-url", "", "the thinking model's API (default: the worker's); its key is "+labKeySetting)
	flags.UintVar(&l.thinker.maxTokens, "max-tokens", 0, "cap each of the thinking model's replies, thinking included (default: no cap)")
	cmd.declare(flags)
	if err := flags.Parse(p.args[1:]); err == flag.ErrHelp {
		return 0
	} else if err != nil {
		return 2
	}
	if err := cmd.prepare(p, flags.Args()); err != nil {
		fmt.Fprintln(p.stderr, "lab:", console.Printable(err.Error()))
		return 2
	}
	if err := l.run(cmd); err != nil {
		fmt.Fprintln(p.stderr, "lab:", console.Printable(l.redact(err.Error())))
		return 1
	}
	return 0
}

// A lab is the two models: the thinker directly, the worker through the server.
type lab struct {
	process
	serverCommand, configFile, baseURL string
	root                               string // The folder that the server may read, if it has one.

	thinker                thinker
	server                 *client
	workerModel, workerKey string
	workerHeaders          map[string]string
	gate                   gate
}

func (l *lab) run(cmd command) error {
	scratch, err := os.MkdirTemp("", "lab")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	server, err := l.findServer(scratch)
	if err != nil {
		return err
	}
	if texts := cmd.files(); len(texts) > 0 { // Copies, so that the models can read these and nothing beside them.
		root := filepath.Join(scratch, "files")
		for name, text := range texts {
			if err := writeFile(filepath.Join(root, name), text); err != nil {
				return err
			}
		}
		server.Args = append(server.Args, "-root", root)
		l.root = root
	}
	if err := l.readSettings(filepath.Dir(server.Path)); err != nil {
		return err
	}
	ctx, cancel := l.interruptible()
	l.server, err = connect(ctx, server)
	if cancel(); err != nil {
		return fmt.Errorf("the server did not start: %w. Check -server", err)
	}
	defer l.server.close()
	return cmd.run(l)
}

// findServer returns the command of -server, or builds this checkout's server in scratch.
func (l *lab) findServer(scratch string) (*exec.Cmd, error) {
	words := []string{filepath.Join(scratch, "thinking-agent-mcp.exe")} // Windows needs the ending, and no other system minds it.
	if l.serverCommand == "" {
		build := exec.Command("go", "build", "-buildvcs=false", "-o", words[0], ".")
		if _, here, _, _ := runtime.Caller(0); filepath.IsAbs(here) {
			build.Dir = filepath.Dir(filepath.Dir(here))
		}
		if out, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("the server cannot be built (%v %s). Name one with -server", err, out)
		}
	} else {
		splitter := csv.NewReader(strings.NewReader(strings.TrimSpace(l.serverCommand)))
		splitter.Comma, splitter.TrimLeadingSpace = ' ', true
		var err error
		if words, err = splitter.Read(); err != nil {
			return nil, errors.New(`-server must be a command, with "double quotes" around a word that has spaces`)
		}
	}
	if l.configFile != "" {
		words = append(words, "-config", l.configFile)
	}
	if filepath.Base(words[0]) != words[0] {
		words[0] = l.path(words[0])
	}
	server := exec.Command(words[0], words[1:]...)
	server.Dir, server.Env = l.workDir, l.environ
	return server, nil
}

func (l *lab) readSettings(serverDir string) error {
	found, unreadable := settings.Find(l.getenv, l.path(l.configFile), settings.Dirs{Work: l.workDir, Exe: serverDir})
	family := found.Family()
	get := func(setting string) string {
		value, _ := found.Lookup(setting)
		return value
	}
	l.workerKey, l.workerModel = get(family.Key()), get(family.Model())
	if l.workerKey == "" || l.workerModel == "" || l.configFile != "" && unreadable != nil {
		return fmt.Errorf("set %s and %s in the environment or in .env. %s", family.Key(), family.Model(), strings.Join(unreadable, " "))
	}
	if err := found.CheckDestination(); err != nil {
		return err
	}
	workerBase := cmp.Or(get(family.BaseURL()), family.DefaultURL)
	worker, err := settings.Endpoint(workerBase)
	if err != nil {
		return fmt.Errorf("%s %w", family.BaseURL(), err)
	}

	t := &l.thinker
	if t.endpoint, err = settings.Endpoint(cmp.Or(l.baseURL, workerBase)); err != nil {
		return fmt.Errorf("-base-url %w", err)
	}
	host := t.endpoint.Hostname()
	if get(labKeySetting) == "" && host != worker.Hostname() && !settings.IsLoopback(host) {
		return fmt.Errorf("set %s to a key for %s; the worker's key is not sent to another provider", labKeySetting, host)
	}
	t.model, t.key = cmp.Or(t.model, l.workerModel), cmp.Or(get(labKeySetting), l.workerKey)
	if text := get(settings.Headers); text != "" {
		if l.workerHeaders, err = settings.ParseHeaders(text); err != nil {
			return fmt.Errorf("%s %w", settings.Headers, err)
		}
	}
	if t.endpoint.Host == worker.Host {
		t.headers = l.workerHeaders
	}
	provider := ""
	if l.baseURL == "" {
		provider = strings.ToLower(get(settings.Provider))
	}
	t.optional = optionalFields(cmp.Or(provider, settings.ProviderOf(host)))
	return nil
}

// redact hides both keys, and the values of the headers.
func (l *lab) redact(text string) string {
	return l.thinker.secrets().Redact(settings.NewSecrets(l.workerKey, l.workerHeaders).Redact(text))
}
