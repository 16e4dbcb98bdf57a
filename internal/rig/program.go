// Package rig has the two ends that every test needs: an MCP client, and a
// scripted provider. It is no part of the server.
//
// The program between them is the real one. The top level's tests enter it
// through run, and those of internal packages through a Direct, so both can use
// a fake clock. The extension's tests and the trials build the binary, and give it a provider on loopback.
package rig

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

const (
	Key = "sk-test-0123456789abcdef"

	KeyVar   = "SILICONFLOW_API_KEY"
	ModelVar = "SILICONFLOW_MODEL"
	URLVar   = "SILICONFLOW_BASE_URL"

	MiB = 1 << 20
	BOM = "\ufeff"
)

type (
	Args map[string]any    // A JSON object that a test writes.
	Env  map[string]string // Laid over working settings; "" unsets one.
)

// A Setup is how the program is started. Its zero value works.
type Setup struct {
	Script          Script
	Env             Env
	Args            []string
	WorkDir, ExeDir string
	Stderr          io.Writer
	Sockets         bool // Env names a real server on loopback.
}

func OnSockets(url string) Setup { return Setup{Sockets: true, Env: Env{URLVar: url}} }

// A Process is a Setup that is ready to run.
type Process struct {
	Setup
	Provider *Provider
	Stdin    io.Reader
	Stdout   io.Writer
}

// run runs the program to its end. When ctx is done, it is told to stop.
var run func(ctx context.Context, p Process) (status int)

// InProcess has the tests enter the program through enter.
func InProcess(enter func(context.Context, Process) int) { run = enter }

// Binary is the path of the server, once Main has built it.
var Binary string

// Main builds the server, and runs a package's tests against it.
func Main(m *testing.M) {
	_, here, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(here), "..", "..")
	dir, _ := os.MkdirTemp("", "rig")
	defer os.RemoveAll(dir)
	Binary, run, sources = filepath.Join(dir, "server.exe"), runBinary, root
	if out, err := exec.Command("go", "build", "-C", root, "-buildvcs=false", "-o", Binary, ".").CombinedOutput(); err != nil {
		panic(string(out))
	}
	m.Run()
}

func runBinary(ctx context.Context, p Process) int {
	if !p.Sockets {
		server := httptest.NewUnstartedServer(p.Provider)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.Start()
		defer server.Close()
		p.Env[URLVar] = strings.Replace(p.Env[URLVar], nowhere, server.URL, 1)
	}
	cmd := exec.CommandContext(ctx, Binary, p.Args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = cmp.Or(p.WorkDir, filepath.Dir(Binary)), p.Stdout, p.Stderr
	for name, value := range p.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stdin, _ := cmd.StdinPipe()
	go func() {
		io.Copy(stdin, cmp.Or(p.Stdin, io.Reader(strings.NewReader(""))))
		stdin.Close()
	}()
	cmd.Run()
	return cmd.ProcessState.ExitCode()
}

const nowhere = "http://127.0.0.1:1"

// Process fills in what s leaves out.
func (s Setup) Process() Process {
	touchSources()
	env := Env{KeyVar: Key, ModelVar: "asked", URLVar: nowhere + "/v1"}
	maps.Copy(env, s.Env)
	s.Env, s.Stderr = env, cmp.Or(s.Stderr, io.Discard)
	if s.Script == nil {
		s.Script = Says("ok")
	}
	return Process{Setup: s, Provider: &Provider{Script: s.Script}}
}

func (p Process) Run(ctx context.Context) int { return run(ctx, p) }

// Command runs the program to its end.
func (s Setup) Command(t testing.TB, stdin string, words ...string) (status int, stdout, stderr string, provider *Provider) {
	p := s.Process()
	var out, errs Buffer
	p.Args, p.Stdin, p.Stdout, p.Stderr = words, strings.NewReader(stdin), &out, &errs
	status = p.Run(t.Context())
	return status, out.String(), errs.String(), p.Provider
}

var sources string // The module's folder, if the binary was built from it.

// touchSources shows go test that the binary's source bears on the result, which it would otherwise cache.
var touchSources = sync.OnceFunc(func() {
	fs.WalkDir(os.DirFS(sources), ".", func(path string, entry fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") {
			os.Stat(filepath.Join(sources, path))
		} else if path == ".git" {
			return fs.SkipDir
		}
		return err
	})
})
