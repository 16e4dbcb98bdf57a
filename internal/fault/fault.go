// Package fault classifies errors. The code that meets an error reports what
// happened and its Cause. What to do about each cause is decided in one table,
// in the server's errors.go.
package fault

import (
	"context"
	"fmt"
	"strings"
)

// A Cause is a class of errors that have the same remedy.
type Cause string

// The causes, grouped by where they arise.
const (
	// In the server.
	BadArguments Cause = "bad arguments"
	BadSettings  Cause = "bad settings"
	ServerBusy   Cause = "server busy"
	OverBudget   Cause = "over budget"
	Bug          Cause = "bug"

	// On the way to the provider.
	Timeout        Cause = "timeout"
	IdleTimeout    Cause = "idle timeout"
	Interrupted    Cause = "interrupted"
	Unreachable    Cause = "unreachable"
	ConnectionLost Cause = "connection lost"
	BadCertificate Cause = "bad certificate"
	NotHTTPS       Cause = "not HTTPS"

	// At the provider.
	RateLimited    Cause = "rate limited"
	ProviderFailed Cause = "provider failed"
	Loading        Cause = "model loading"
	BadKey         Cause = "bad key"
	NoCredit       Cause = "no credit"
	NoModel        Cause = "no such model"
	Redirected     Cause = "redirected"
	WrongURL       Cause = "wrong URL"
	Refused        Cause = "request refused"
	Filtered       Cause = "content filter"
	ContextFull    Cause = "context full"

	// In the answer.
	StoppedAtOnce  Cause = "stopped before any text"
	TokensUsedUp   Cause = "max_tokens reached"
	NoAnswer       Cause = "no answer"
	AnswerTooLarge Cause = "answer too large"
)

// Temporary reports whether the same request may succeed in a moment.
func (c Cause) Temporary() bool {
	return c == ConnectionLost || c == RateLimited || c == ProviderFailed || c == Loading
}

// Permanent reports whether requests will keep failing until the user acts.
func (c Cause) Permanent() bool {
	switch c {
	case BadSettings, OverBudget, Bug, BadCertificate, NotHTTPS:
		return true
	case BadKey, NoCredit, NoModel, Redirected, WrongURL, AnswerTooLarge:
		return true
	}
	return false
}

// An Error is an error with a Cause. It must not be modified once it has been returned.
type Error struct {
	Cause      Cause
	Text       string   // What happened, in whole sentences.
	Details    []string // For BadArguments, each problem.
	Status     int      // The provider's HTTP error status, or 0.
	RetryAfter float64  // The seconds that the provider asked us to wait.
}

// New returns an Error whose text is formatted as by fmt.Sprintf.
func New(cause Cause, format string, args ...any) *Error {
	return &Error{Cause: cause, Text: fmt.Sprintf(format, args...)}
}

// Error implements error, so that a context can be cancelled with an *Error as its cause.
func (e *Error) Error() string { return e.Text }

// Has reports whether e is not nil and has the given cause.
func (e *Error) Has(cause Cause) bool { return e != nil && e.Cause == cause }

// FromContext explains why ctx is done, or returns nil if it is not.
func FromContext(ctx context.Context) *Error {
	if ctx.Err() == nil {
		return nil
	}
	if err, ok := context.Cause(ctx).(*Error); ok {
		return err
	}
	return New(Interrupted, "The call was interrupted, because it was cancelled or the server is shutting down.")
}

// Recover runs f, and turns a panic into an Error. Every goroutine that works
// for a call uses it, so that a bug fails only that call.
func Recover(f func()) (err *Error) {
	defer func() {
		if value := recover(); value != nil {
			err = New(Bug, "The server failed: %s.", Quote(fmt.Sprint(value)))
		}
	}()
	f()
	return nil
}

// A List collects the problems with a call's arguments, so that one error can name them all.
type List []string

// Add appends a problem, which should say what is wrong and then how to fix it.
func (l *List) Add(format string, args ...any) { *l = append(*l, fmt.Sprintf(format, args...)) }

// Err returns a BadArguments error that lists the problems, or nil if there are none.
func (l List) Err() *Error {
	if l == nil {
		return nil
	}
	const maxListed = 20
	listed := FirstN(l, maxListed)
	err := New(BadArguments, "Nothing was sent: %s.", strings.Join(listed, "; "))
	err.Details = listed
	return err
}
