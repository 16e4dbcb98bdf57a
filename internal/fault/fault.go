// Package fault names what can go wrong. A layer says what happened and why;
// what the caller should do about it is for errors.go to say.
package fault

import (
	"context"
	"fmt"
	"strings"
)

// A Cause is a kind of fault.
type Cause int

// The causes, by where they arise.
const (
	// In the server.
	BadArguments Cause = iota
	BadSettings
	ServerBusy
	OverBudget
	Bug

	// On the way to the provider.
	OutOfTime
	Silence
	Interrupted
	Cancelled
	Unreachable
	ConnectionLost
	Untrusted
	NotHTTPS

	// At the provider.
	RateLimited
	ProviderFailed
	Loading
	BadKey
	NoCredit
	NoModel
	Redirected
	WrongURL
	Refused
	Filtered
	ContextFull

	// In the answer.
	StoppedAtOnce
	TokensUsedUp
	NoAnswer
	AnswerTooLarge
	NoVotes
	CutJSON
	Misfit
	BrokenJSON
	Outgrown
	NotWhole
	NotWritten

	Causes // How many there are.
)

// Passing reports whether the same request may work in a moment.
func (c Cause) Passing() bool {
	return c == ConnectionLost || c == RateLimited || c == ProviderFailed || c == Loading
}

// Lasting reports whether only the user can help, so that more requests would be in vain.
func (c Cause) Lasting() bool {
	switch c {
	case BadSettings, OverBudget, Bug, Untrusted, NotHTTPS:
		return true
	case BadKey, NoCredit, NoModel, Redirected, WrongURL, AnswerTooLarge:
		return true
	}
	return false
}

// A Fault is one thing that went wrong. It is never changed once it has been returned.
type Fault struct {
	Cause      Cause
	Text       string   // What happened, in whole sentences.
	Details    []string // For BadArguments, each one.
	Status     int      // The provider's HTTP error status, or 0.
	RetryAfter float64  // The seconds that the provider asked us to wait.
}

// New returns a fault whose text is formatted as by fmt.Sprintf.
func New(cause Cause, format string, args ...any) *Fault {
	return &Fault{Cause: cause, Text: fmt.Sprintf(format, args...)}
}

// Error lets a fault be the cause with which a context ends.
func (f *Fault) Error() string { return f.Text }

// Has reports whether there is a fault, and it has this cause.
func (f *Fault) Has(cause Cause) bool { return f != nil && f.Cause == cause }

// Ended explains why ctx is done, or returns nil if it is not. Our own limits end it with their Fault.
func Ended(ctx context.Context) *Fault {
	if ctx.Err() == nil {
		return nil
	}
	if f, ok := context.Cause(ctx).(*Fault); ok {
		return f
	}
	return New(Interrupted, "The call was interrupted, because it was cancelled or the server is shutting down.")
}

// Catch runs work, and returns a fault if it panics. Every goroutine that
// works for a call goes through it, so that a bug fails only that call.
func Catch(work func()) (f *Fault) {
	defer func() {
		if why := recover(); why != nil {
			f = New(Bug, "The server failed: %s.", Quote(fmt.Sprint(why)))
		}
	}()
	work()
	return nil
}

// A List gathers what is wrong with a call, so that one refusal can name it all.
type List []string

// Add adds one fault: what is wrong, and then its cure.
func (l *List) Add(format string, args ...any) { *l = append(*l, fmt.Sprintf(format, args...)) }

// Quote sets someone else's words, which may be a whole web page, into a message.
func Quote(text string) string { return "“" + Excerpt(text, 500) + "”" }

// Excerpt returns the start of text, on one line.
func Excerpt(text string, n int) string {
	return strings.Join(strings.Fields(Shorten(strings.TrimSpace(text), n)), " ")
}

// Shorten returns text, or at most n characters of it and an ellipsis.
//
// The API key is blanked only where it is whole, so a word that could be one is
// not cut, but left out. If it is all that there is, too little of it is kept to be a secret.
func Shorten(text string, n int) string {
	const keyCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+/="
	const harmless = 10
	for i := range text {
		n--
		if n >= 0 {
			continue
		}
		kept := strings.TrimRight(text[:i], keyCharacters)
		if kept == "" {
			kept = text[:min(i, harmless)]
		}
		return kept + "…"
	}
	return text
}

// Few shortens a list that has no bound to its first n items, and says how many more there are.
func Few(items []string, n int) (few []string) {
	for _, item := range items[:min(n, len(items))] {
		few = append(few, Shorten(item, 400))
	}
	if len(items) > n {
		few = append(few, fmt.Sprintf("and %d more", len(items)-n))
	}
	return few
}

// Some is Few, as one text.
func Some(items []string, n int) string { return strings.Join(Few(items, n), ", ") }
