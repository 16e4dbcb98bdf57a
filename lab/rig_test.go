package main

// The lab is tested whole: the real server, built once, between it and a
// scripted provider that plays both the thinking model and the worker.

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
)

const testKey = "sk-lab-0123456789abcdef"

var serverBinary string

func TestMain(m *testing.M) {
	dir, _ := os.MkdirTemp("", "lab test") // With a space, which -server must cope with.
	defer os.RemoveAll(dir)
	serverBinary = filepath.Join(dir, "server.exe")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", serverBinary, "..").CombinedOutput(); err != nil {
		panic(string(out))
	}
	m.Run()
}

// An exchange is one request to the provider.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	raw     string
	body    struct {
		Model       string
		Messages    []message
		Tools       []struct{ Function tool }
		Temperature *float64 // Only the server sends one.
	}
}

func (x *exchange) last() message { return x.body.Messages[len(x.body.Messages)-1] }

func (x *exchange) delta(d members, finish any) {
	data, _ := json.Marshal(members{"choices": []members{{"delta": d, "finish_reason": finish}}})
	fmt.Fprintf(x, "data: %s\n\n", data)
	x.ResponseWriter.(http.Flusher).Flush()
}

// end reports 100 and 10 tokens for the thinking model, and 7 and 3 for the worker.
func (x *exchange) end(finish string) {
	x.delta(members{}, finish)
	usage := map[bool]string{true: `100,"completion_tokens":10`, false: `7,"completion_tokens":3`}[x.body.Temperature == nil]
	fmt.Fprintf(x, "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":%s}}\n\ndata: [DONE]\n\n", usage)
}

func (x *exchange) say(text string) {
	x.delta(members{"content": text}, nil)
	x.end("stop")
}

// calls streams tool calls as providers do: interleaved, and named only at first.
func (x *exchange) calls(functions ...function) {
	x.delta(members{"reasoning_content": "let me delegate"}, nil)
	for half := range 2 {
		for i, f := range functions {
			piece := members{"index": i, "id": fmt.Sprint("id", i), "function": members{"name": f.Name, "arguments": f.Arguments[:len(f.Arguments)/2]}}
			if half == 1 {
				blank := []any{nil, ""}[i%2]
				piece = members{"index": i, "id": blank, "function": members{"name": blank, "arguments": f.Arguments[len(f.Arguments)/2:]}}
			}
			x.delta(members{"tool_calls": []members{piece}}, nil)
		}
	}
	x.end("tool_calls")
}

func delegate(text string) function {
	return function{"chat_agent", fmt.Sprintf(`{"input_text":%q}`, text)}
}

type rig struct {
	t          *testing.T
	dir, url   string
	environ    []string
	interrupts chan os.Signal

	mu                  sync.Mutex
	thinkers, delegated []*exchange
}

func newRig(t *testing.T, thinker, worker func(*exchange)) *rig {
	r := &rig{t: t, dir: t.TempDir(), interrupts: make(chan os.Signal)}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		data, _ := io.ReadAll(req.Body)
		x := &exchange{ResponseWriter: w, request: req, raw: string(data)}
		json.Unmarshal(data, &x.body)
		script, seen := thinker, &r.thinkers
		if x.body.Temperature != nil {
			script, seen = worker, &r.delegated
		}
		r.mu.Lock()
		*seen = append(*seen, x)
		r.mu.Unlock()
		script(x)
	}))
	t.Cleanup(provider.Close)
	r.url = provider.URL
	r.environ = []string{"SILICONFLOW_API_KEY=" + testKey, "SILICONFLOW_MODEL=m", "SILICONFLOW_BASE_URL=" + r.url, "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}
	return r
}

// run runs the lab, and wants an exit status. It returns stdout, then stderr.
func (r *rig) run(want int, stdin string, args ...string) string {
	r.t.Helper()
	var out, errs strings.Builder
	args = slices.Concat(args[:1], []string{"-server", `"` + serverBinary + `"`}, args[1:])
	if got := run(process{args, r.environ, r.dir, strings.NewReader(stdin), &out, &errs, r.interrupts}); got != want {
		r.t.Fatalf("exit status %d, want %d:\n%s%s", got, want, &out, &errs)
	}
	return out.String() + errs.String()
}

func (r *rig) seen() (thinkers, delegated []*exchange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.thinkers), slices.Clone(r.delegated)
}

func (r *rig) write(name, text string) {
	os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o755)
	equal(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o644), nil)
}

// saved returns the one file that matches.
func (r *rig) saved(glob string) string {
	r.t.Helper()
	names, _ := filepath.Glob(filepath.Join(r.dir, glob))
	if len(names) != 1 {
		r.t.Fatalf("%s matches %v", glob, names)
	}
	return readFile(r.t, names[0])
}

func readFile(t *testing.T, name string) string {
	data, err := os.ReadFile(name)
	equal(t, err, nil)
	return string(data)
}

func parse[T any](t *testing.T, text string) (value T) {
	equal(t, json.Unmarshal([]byte(text), &value), nil)
	return value
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// has wants each of words in text, and none that is marked with a leading "!".
func has(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if bare, unwanted := strings.CutPrefix(word, "!"); strings.Contains(text, bare) == unwanted {
			t.Errorf("want %q in:\n%.3000s", word, text)
		}
	}
}
