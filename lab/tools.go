package main

// Calling the server's tools, and following "next" to the whole result.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

const waitTool = "chat_agent_wait"

type call struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"` // As the model wrote them, JSON or not.
	Result    string `json:"result"`
	Failed    bool   `json:"failed,omitempty"`
}

// toolResult is what the lab reads of a result from the server.
type toolResult struct {
	Type, Action, Error, Content, Next, Working string

	Status     int     `json:"status_code"`
	Running    string  `json:"status"`
	RetryAfter float64 `json:"retry_after"`
	Finish     string  `json:"finish_reason"`
	Usage      tokens
	Vote       struct{ Answer string }
	Counts     map[string]int
}

func (c call) parsed() (r toolResult) {
	json.Unmarshal([]byte(c.Result), &r) // What is not JSON has none of these.
	return r
}

// outage reports whether a call failed through no fault of either model.
func (c call) outage() bool {
	r := c.parsed()
	return c.Failed && (c.Result == "Error: "+errServerGone.Error() || r.Type == "network" || r.Status >= 500 || r.Action == "report" || r.Action == "backoff")
}

// callTool runs the nth call of a turn. Whatever goes wrong becomes its
// result, for the model to read.
func (l *lab) callTool(ctx context.Context, f function, n int, show observer) call {
	c := call{Tool: f.Name, Arguments: f.Arguments}
	arguments := cmp.Or(strings.TrimSpace(f.Arguments), "{}")
	err := fmt.Errorf("the arguments are not one whole JSON object, so nothing was run. They were: %s", arguments)
	if isObject(arguments) {
		if err = l.gate.wait(ctx); err == nil {
			c.Result, c.Failed, err = l.follow(ctx, f.Name, json.RawMessage(arguments), func(message string) { show.call(n, "progress", message) })
		}
	}
	if err != nil {
		c.Result, c.Failed = "Error: "+err.Error(), true
	}
	switch r := c.parsed(); {
	case err == errServerGone:
		l.gate.close(err)
	case r.Action == "report":
		l.gate.close(errors.New(r.Error))
	default:
		l.gate.pause(time.Duration(min(r.RetryAfter, 1e6) * float64(time.Second)))
	}
	show.call(n, map[bool]string{false: "result", true: "failed"}[c.Failed], c.Result)
	return c
}

// follow calls a tool, waits for its job if it becomes one, and joins its pages.
func (l *lab) follow(ctx context.Context, name string, arguments json.RawMessage, onProgress func(string)) (whole string, failed bool, err error) {
	text, failed, err := l.server.call(ctx, name, arguments, onProgress)
	var pages members
	for err == nil {
		r := call{Result: text}.parsed()
		if r.Next == "" && pages == nil {
			return text, failed, nil
		}
		if r.Running == "" {
			var page members
			json.Unmarshal([]byte(text), &page)
			delete(page, "page")
			delete(page, "next")
			pages = join(pages, page)
		}
		if r.Next == "" {
			var joined strings.Builder
			encoder := json.NewEncoder(&joined)
			encoder.SetEscapeHTML(false)
			err = encoder.Encode(pages)
			return strings.TrimSpace(joined.String()), failed, err
		}
		if text, failed, err = l.server.call(ctx, waitTool, members{"next": r.Next}, onProgress); ctx.Err() != nil {
			l.server.call(context.WithoutCancel(ctx), waitTool, members{"next": r.Next, "cancel": true}, nil) // Or the job would run on.
		}
	}
	return "", true, err
}

// join adds a page to those before it. Strings, lists and objects go on where they were cut.
func join(before, page members) members {
	for name, value := range before {
		switch value := value.(type) {
		case string:
			if more, ok := page[name].(string); ok && name != "id" {
				value += more
			}
			page[name] = value
		case members:
			more, ok := page[name].(members)
			if page[name] = value; ok {
				page[name] = join(value, more)
			}
		case []any:
			more, _ := page[name].([]any)
			if last := len(value) - 1; last >= 0 && len(more) > 0 {
				cut, _ := value[last].(members)
				if rest, _ := more[0].(members); cut["id"] != nil && cut["id"] == rest["id"] { // One task of a batch.
					value[last], more = join(cut, rest), more[1:]
				}
			}
			page[name] = append(value, more...)
		default:
			page[name] = value
		}
	}
	return page
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}
