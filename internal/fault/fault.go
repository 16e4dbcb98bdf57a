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

const (
	BadArguments Cause = iota
	BadSettings
	ServerBusy
	Bug

	OutOfTime
	Silence
	Interrupted
	Cancelled
	Unreachable
	ConnectionLost
	Untrusted
	NotHTTPS

	RateLimited
	ProviderFailed
	BadKey
	NoCredit
	NoModel
	Redirected
	WrongURL
	Refused
	ContextFull

	StoppedAtOnce
	TokensUsedUp
	NoAnswer
	AnswerTooLarge
	NoVotes
	CutJSON
	Misfit
	Outgrown
	NotWhole
	NotWritten

	Causes // How many there are.
)

// Passing reports whether the same request may work in a moment.
func (c Cause) Passing() bool {
	return c == ConnectionLost || c == RateLimited || c == ProviderFailed
}

// Lasting reports whether only the user can help, so that more requests would be in vain.
func (c Cause) Lasting() bool {
	switch c {
	case BadSettings, Bug, Untrusted, NotHTTPS, BadKey, NoCredit, NoModel, Redirected, WrongURL, AnswerTooLarge:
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

func New(cause Cause, format string, args ...any) *Fault {
	return &Fault{Cause: cause, Text: fmt.Sprintf(format, args...)}
}

func (f *Fault) Error() string { return f.Text }

// Has reports whether there is a fault, and it has this cause.
func (f *Fault) Has(cause Cause) bool { return f != nil && f.Cause == cause }

// Ended explains why ctx is done. Our own limits end it with their Fault.
func Ended(ctx context.Context) *Fault {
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

// Quote sets someone else's words, which may be a whole web page, into a message.
func Quote(text string) string {
	return "“" + strings.Join(strings.Fields(Shorten(strings.TrimSpace(text), 500)), " ") + "”"
}

// Shorten returns text, or at most n characters of it and an ellipsis. It never
// cuts inside what could be an API key, which is blanked only where it is whole.
func Shorten(text string, n int) string {
	const keyCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+/="
	for i := range text {
		if n--; n < 0 {
			return strings.TrimRight(text[:i], keyCharacters) + "…"
		}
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
