package main

// The commands for people: call and check.

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"
)

// A callCommand is one chat_agent call from the command line.
type callCommand struct {
	asJSON bool
	values map[string][]string // A flag that is repeated makes a list.
}

func (c *callCommand) parse(flags *flag.FlagSet, args []string) error {
	c.values = map[string][]string{}
	flags.BoolVar(&c.asJSON, "json", false, "print the result object")
	for _, a := range new(task).arguments() {
		flags.Func(a.name, fmt.Sprintf("(`%s`) %s", a.schema.Type, a.schema.Description), func(value string) error {
			c.values[a.name] = append(c.values[a.name], value)
			return nil
		})
	}
	if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
		return err
	}
	for _, word := range flags.Args()[1:] {
		if name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "="); strings.HasPrefix(word, "-") && flags.Lookup(name) != nil {
			return fmt.Errorf("%s must come before the text", word)
		}
	}
	if c.values["input_text"] != nil {
		return errors.New("give TEXT or -input_text, not both")
	}
	c.values["input_text"] = []string{strings.Join(flags.Args(), " ")}
	return nil
}

// arguments turns the flags, and stdin if need be, into the tool's arguments.
func (c *callCommand) arguments(ctx context.Context, p process) (object, *failure) {
	if c.values["input_text"] == nil {
		if isTerminal(p.stdin) {
			fmt.Fprintln(p.stderr, "Type the task, then Ctrl-D (on Windows, Ctrl-Z and Enter).")
		}
		text, err := io.ReadAll(io.LimitReader(detach(ctx, p.stdin), maxPrompt+1))
		if err != nil {
			return nil, invalid(fmt.Sprintf("stdin cannot be read (%v)", err))
		}
		if len(text) > maxPrompt {
			return nil, invalid(fmt.Sprintf("stdin is over the limit of %d MiB: split the task", maxPrompt/mib))
		}
		c.values["input_text"] = []string{strings.TrimPrefix(string(text), bom)}
	}
	values := object{}
	for name, list := range c.values {
		switch {
		case !isText(strings.Join(list, " ")):
			return nil, invalid(name + " is not UTF-8 text: convert it to UTF-8")
		case len(list) == 1:
			values[name] = encode(list[0])
		default:
			values[name] = encode(list)
		}
	}
	return values, nil
}

func (c *callCommand) run(ctx context.Context, a *agent, p process) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.cfg.stop = nil // A person wants the whole answer.

	// Text is shown as it arrives, but for what could be the start of the key.
	shown, held := 0, ""
	var writeErr error
	show := func(text string) {
		if writeErr = cmp.Or(writeErr, printText(p.stdout, text)); writeErr != nil {
			cancel()
		}
		shown += len(text)
	}
	w := watcher{progress: new(progress)}
	if !c.asJSON {
		w.echo = func(piece string) {
			text := blankKey(held+piece, a.cfg.key)
			held = unfinished(text, a.cfg.key)
			show(strings.TrimSuffix(text, held))
		}
	}

	var r result
	if values, f := c.arguments(ctx, p); f != nil {
		r = result{failure: f}.sealed(a.cfg.key)
	} else {
		r = a.chat(ctx, values, w)
	}
	if c.asJSON {
		show(string(encode(r)) + "\n")
	} else {
		show(r.Content[min(shown, len(r.Content)):])
		if r.Content != "" && !strings.HasSuffix(r.Content, "\n") {
			show("\n")
		}
		printRemarks(p.stderr, r)
	}
	if writeErr != nil {
		fmt.Fprintln(p.stderr, "error: the answer could not be written:", writeErr)
	}
	if writeErr != nil || !r.Success {
		return exitFailed
	}
	return exitOK
}

// check shows each setting and where it came from, and tries them.
func check(ctx context.Context, a *agent, p process) int {
	table := tabwriter.NewWriter(p.stdout, 0, 0, 2, ' ', 0)
	for _, o := range a.cfg.origins {
		if o.value == "" {
			fmt.Fprintf(table, "%s\t(not set)\t\n", o.setting)
		} else {
			fmt.Fprintf(table, "%s\t%s\tfrom %s\n", o.setting, printable(o.value), o.from)
		}
	}
	for _, r := range a.cfg.roots {
		fmt.Fprintf(table, "-root\t%s\tfrom the command line\n", r.path)
	}
	table.Flush()

	began := time.Now()
	r := a.chat(ctx, object{"input_text": encode("Reply with the one word: ready"), "max_tokens": encode(64), "stop": encode([]string{})},
		watcher{progress: new(progress)})
	printRemarks(p.stderr, r)
	if !r.Success {
		return exitFailed
	}
	printText(p.stdout, fmt.Sprintf("\nOK: %s answered %s in %v.\n", r.Model, excerpt(r.Content), time.Since(began).Round(time.Millisecond)))
	return exitOK
}

// printRemarks prints all that a result has to say, but for its answer.
func printRemarks(w io.Writer, r result) {
	if r.Vote != nil {
		printText(w, fmt.Sprintf("vote: %s\n", encode(r.Vote)))
	}
	for _, note := range r.Notes {
		printText(w, "note: "+note+"\n")
	}
	if r.failure != nil {
		printText(w, "error: "+r.Text+"\n")
	}
}

// printText writes text as it is, unless a terminal could take it for commands.
func printText(w io.Writer, text string) error {
	if isTerminal(w) {
		text = printable(text)
	}
	_, err := io.WriteString(w, text)
	return err
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	null, _ := os.Stat(os.DevNull)
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && !os.SameFile(info, null)
}
