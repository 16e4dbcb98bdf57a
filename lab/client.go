package main

// An MCP client: start a server, shake hands, list its tools and call them.

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"
)

var errServerGone = errors.New("the server has exited")

// A client is one server's process, and what it said of itself.
type client struct {
	instructions string
	tools        []tool

	process *exec.Cmd
	gone    chan struct{} // Closed when the server's stdout ends.

	writing sync.Mutex
	stdin   io.WriteCloser

	mu      sync.Mutex
	lastID  int
	waiting map[int]waiter
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

type waiter struct {
	reply      chan incoming
	onProgress func(string)
}

// incoming is any line from the server: a response, a notification or a request.
type incoming struct {
	ID     json.RawMessage
	Method string
	Params struct {
		ProgressToken int
		Message       string
	}
	Result json.RawMessage
	Error  *struct{ Message string }
}

// members are those of any JSON object.
type members = map[string]any

func connect(ctx context.Context, server *exec.Cmd) (_ *client, err error) {
	c := &client{process: server, gone: make(chan struct{}), waiting: map[int]waiter{}}
	server.SysProcAttr = ownProcessGroup() // Ctrl-C is for the turn, and must not reach the server.
	if c.stdin, err = server.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := server.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := server.Start(); err != nil {
		return nil, err
	}
	go c.read(stdout)
	if err := c.shakeHands(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *client) shakeHands(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var hello struct{ Instructions string }
	err := c.request(ctx, "initialize", members{
		"protocolVersion": "2025-11-25", "capabilities": members{}, "clientInfo": members{"name": "lab", "version": "1"},
	}, nil, &hello)
	if err != nil {
		return err
	}
	c.send(members{"method": "notifications/initialized"})
	var list struct{ Tools []tool }
	err = c.request(ctx, "tools/list", members{}, nil, &list)
	c.instructions, c.tools = hello.Instructions, list.Tools
	return err
}

// call runs a tool. A tool that fails still has text; err is for the protocol.
func (c *client) call(ctx context.Context, name string, arguments any, onProgress func(string)) (text string, failed bool, err error) {
	var result struct {
		Content []struct{ Text string }
		IsError bool
	}
	err = c.request(ctx, "tools/call", members{"name": name, "arguments": arguments}, onProgress, &result)
	var texts []string
	for _, block := range result.Content {
		texts = append(texts, block.Text)
	}
	return strings.Join(texts, "\n"), result.IsError, err
}

// request sends a request and waits for its response. Many may wait at once.
func (c *client) request(ctx context.Context, method string, params members, onProgress func(string), result any) error {
	w := waiter{make(chan incoming, 1), onProgress}
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.waiting[id] = w
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
	}()

	if onProgress != nil {
		params["_meta"] = members{"progressToken": id} // Any unique value would do.
	}
	c.send(members{"id": id, "method": method, "params": params})
	var reply incoming
	select {
	case reply = <-w.reply:
	case <-ctx.Done():
		if method != "initialize" { // The one request that may not be cancelled.
			c.send(members{"method": "notifications/cancelled", "params": members{"requestId": id}})
		}
		return ctx.Err()
	case <-c.gone:
		if len(w.reply) == 0 {
			return errServerGone
		}
		reply = <-w.reply
	}
	if reply.Error != nil {
		return fmt.Errorf("the server refused: %s", reply.Error.Message)
	}
	return json.Unmarshal(reply.Result, result)
}

// send writes one line. If that fails the server is gone, which read will find.
func (c *client) send(message members) {
	message["jsonrpc"] = "2.0"
	c.writing.Lock()
	defer c.writing.Unlock()
	json.NewEncoder(c.stdin).Encode(message)
}

// read hands each line from the server to whoever waits for it.
func (c *client) read(stdout io.Reader) {
	defer close(c.gone)
	for in := bufio.NewReader(stdout); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		var m incoming
		if json.Unmarshal(line, &m) == nil {
			c.deliver(m)
		}
	}
}

func (c *client) deliver(m incoming) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case m.Method == "":
		var id int
		json.Unmarshal(m.ID, &id)
		if w, ok := c.waiting[id]; ok {
			w.reply <- m
			delete(c.waiting, id)
		}
	case m.Method == "notifications/progress":
		if w := c.waiting[m.Params.ProgressToken]; w.onProgress != nil {
			w.onProgress(m.Params.Message)
		}
	case m.Method == "ping": // We declared no capabilities, so a server may ask nothing else.
		go c.send(members{"id": m.ID, "result": members{}})
	}
}

// close ends the server as MCP asks: close its stdin, wait, and only then use force.
func (c *client) close() {
	c.stdin.Close()
	defer time.AfterFunc(5*time.Second, func() { c.process.Process.Kill() }).Stop()
	c.process.Wait()
}
