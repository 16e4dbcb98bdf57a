package main

// Reading an answer: server-sent events, or the plain JSON of a provider that
// does not stream.

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

const maxAnswer = 16 * mib // Also the limit on one event.

// A chunk is one event of a stream, or a whole plain answer.
type chunk struct {
	Model   string `json:"model"`
	Choices []struct {
		Delta        delta  `json:"delta"`
		Message      delta  `json:"message"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage *usage          `json:"usage"`
	Error json.RawMessage `json:"error"`
	Code  json.RawMessage `json:"code"` // SiliconFlow's errors have this in place of "error".
}

type delta struct {
	Content          string `json:"content"`
	ReasoningContent string `json:"reasoning_content"`
	Reasoning        string `json:"reasoning"`
}

// An answerReader gathers one response into a result.
type answerReader struct {
	result
	resp   *http.Response
	key    string
	onText func(string)

	text      strings.Builder
	filter    thinkFilter
	size      int // Of the text and the thinking.
	sawChoice bool

	// Kept from one event to the next, as there is an event for each token.
	chunk chunk
	head  []byte // What came before "choices".
	tail  []byte
}

func readAnswer(ctx context.Context, resp *http.Response, body io.Reader, key string, onText func(string)) result {
	a := &answerReader{resp: resp, key: key, onText: onText}
	plain, err := a.readEvents(body)
	isStream := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
	if err == io.EOF && !a.sawChoice && (len(plain) > 0 || !isStream) {
		a.take(plain)
		err = nil
	}
	a.emit(a.filter.flush())
	a.Content, a.thought = a.text.String(), a.thought || a.filter.thought

	switch {
	case a.failure != nil:
	case err == errLineTooLong:
		a.failure = answerTooLarge()
	case a.FinishReason == "error" || a.FinishReason == "aborted" || a.FinishReason == "insufficient_system_resource":
		a.failure = fail(providerFault, "The provider gave up on the answer, with finish reason %q. Call again shortly.", a.FinishReason)
	case err != nil && a.FinishReason == "": // With a finish reason, at most the usage is missing.
		a.failure = networkFailure(ctx, err)
	case !a.sawChoice:
		a.failure = fail(needsTheUser, "The provider's reply is not a chat completion: %s. Check %s, which usually ends in /v1.",
			excerpt(blankKey(string(plain), key)), baseURLSetting)
	default:
		a.FinishReason = cmp.Or(a.FinishReason, "unknown")
	}
	return a.result
}

// readEvents takes events until [DONE] or a failure, when err is nil, or until
// the body ends. It returns the lines that were no part of an event stream.
func (a *answerReader) readEvents(body io.Reader) (plain []byte, err error) {
	lines := lineReader{in: bufio.NewReader(body), limit: maxAnswer}
	var pending []byte // An event whose first line was not JSON by itself.
	inError := false   // The event is named "error", whatever its data looks like.
	for a.failure == nil {
		line, err := lines.next()
		if err != nil {
			a.take(pending)
			return plain, err
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch string(field) {
		case "data":
			if string(value) == "[DONE]" && pending == nil {
				return nil, nil
			}
			if inError {
				a.failure = providerFailure(a.resp, value, a.key)
			} else if len(value) > 0 && (pending != nil || !a.take(value)) {
				pending = append(append(pending, value...), '\n')
			}
		case "": // A comment, or the blank line that ends an event.
			if len(line) == 0 && pending != nil {
				if !a.take(pending) {
					a.failure = fail(providerFault, "The provider sent a garbled event: %s. Call again.", excerpt(blankKey(string(pending), a.key)))
				}
				pending = nil
			}
		case "event":
			inError = string(value) == "error"
		case "id", "retry":
		default:
			plain = append(append(plain, line...), '\n')
		}
		if len(pending)+len(plain) > maxAnswer {
			return nil, errLineTooLong
		}
	}
	return nil, nil
}

// parse reads data into a.chunk. Half of a typical event is the same id, date
// and model as in the one before, and that head is not read again.
func (a *answerReader) parse(data []byte) bool {
	unmarshal := func(data []byte) bool {
		clear(a.chunk.Choices[:cap(a.chunk.Choices)])
		a.chunk = chunk{Choices: a.chunk.Choices[:0]}
		return json.Unmarshal(data, &a.chunk) == nil
	}
	if rest, same := bytes.CutPrefix(data, a.head); same && len(a.head) > 0 {
		if a.tail = append(append(a.tail[:0], '{'), rest...); unmarshal(a.tail) {
			return true
		}
	}
	ok := unmarshal(data)
	if a.head = a.head[:0]; ok {
		a.head = append(a.head, data[:bytes.Index(data, []byte(`,"choices":`))+1]...)
	}
	return ok
}

// take adds one chunk to the answer, or reports that data is not one.
func (a *answerReader) take(data []byte) bool {
	if !a.parse(data) {
		return false
	}
	c := &a.chunk
	a.Model = cmp.Or(c.Model, a.Model)
	a.Usage = cmp.Or(c.Usage, a.Usage) // Where every chunk has it, it is the total so far.
	if len(c.Choices) > 0 {
		choice := &c.Choices[0]
		d := cmp.Or(choice.Delta, choice.Message)
		thinking := cmp.Or(d.ReasoningContent, d.Reasoning)
		a.sawChoice = true
		a.thought = a.thought || strings.TrimSpace(thinking) != ""
		a.FinishReason = cmp.Or(choice.FinishReason, a.FinishReason)
		a.emit(a.filter.pass(d.Content))
		if a.size += len(d.Content) + len(thinking); a.size > maxAnswer {
			a.failure = answerTooLarge()
		}
	}
	if !absent(c.Error) || len(c.Choices) == 0 && c.Usage == nil && !absent(c.Code) {
		a.failure = providerFailure(a.resp, data, a.key)
	}
	return true
}

func (a *answerReader) emit(text string) {
	if text != "" {
		a.text.WriteString(text)
		a.onText(text)
	}
}
