package ext_test

// The extension's tools from end to end: these tests speak MCP to the built binary.
// The details of each feature are tested beside its package.

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestToolListIsSmallAndPortable(t *testing.T) {
	for _, tc := range []struct {
		setup       rig.Setup
		tools, most int
	}{
		{rig.Setup{}, 3, 4500},
		{rig.Setup{Env: rig.Env{"THINKING_AGENT_PAGE": "9000"}}, 3, 4500},
		{rig.Setup{Args: []string{"-root", rig.Folder(t)}}, 4, 9500},
		{rig.Setup{Args: []string{"-root", rig.Folder(t), "-out", rig.Folder(t)}}, 4, 9500},
	} {
		t.Run("", func(t *testing.T) {
			c, saves := tc.setup.Start(t), len(tc.setup.Args) > 2
			c.Send("initialize", nil)
			var hello struct{ Result struct{ Instructions string } }
			json.Unmarshal([]byte(c.Next()), &hello)
			rig.True(t, len(hello.Result.Instructions) < 2000)
			first, _, _ := strings.Cut(hello.Result.Instructions, "\n")
			rig.True(t, len(first) <= 250 && strings.Contains(first, "reasoning"), first)
			rig.Equal(t, strings.Contains(first, "files"), tc.tools == 4)
			rig.Equal(t, strings.Contains(hello.Result.Instructions, "chat_agent_map"), tc.tools == 4)
			c.Send("tools/list", nil)
			line := c.Next()
			rig.True(t, len(line) < tc.most)
			rig.Equal(t, strings.Contains(line, `"files"`), tc.tools == 4)
			rig.Equal(t, strings.Contains(line, `"save_to"`), saves)
			rig.Lacks(t, line, "oneOf", "anyOf", "$ref", "additionalProperties", `"destructiveHint":true`)
			rig.Equal(t, strings.Count(line, `"type":"array"`), strings.Count(line, `"items"`))
			var listed struct{ Result struct{ Tools []tool.Tool } }
			json.Unmarshal([]byte(line), &listed)
			isALearners := func(one tool.Tool) bool { return !strings.HasPrefix(one.Name, "chat_agent") } // See docs/learn-mcp.md.
			ours := slices.DeleteFunc(listed.Result.Tools, isALearners)
			rig.Equal(t, len(ours), tc.tools)
			for _, one := range ours {
				rig.True(t, len(one.Description) < 2000)
				rig.Equal(t, one.Annotations.ReadOnlyHint, !saves || one.Name == "chat_agent_wait")
			}
		})
	}
}

// obliging gives a call whatever it asks for.
func obliging(x *rig.Exchange) {
	if strings.Contains(x.Prompt(), "ANSWER:") {
		x.Answer("Some working.\nANSWER: 1")
		return
	}
	var asked struct {
		Schema struct {
			Schema struct {
				Defs struct {
					V struct {
						Required   []string
						Properties struct{ Label struct{ Enum []string } }
					}
				} `json:"$defs"`
			}
		} `json:"json_schema"`
	}
	json.Unmarshal(x.Fields["response_format"], &asked)
	shape := asked.Schema.Schema.Defs.V
	labels := shape.Properties.Label.Enum
	switch {
	case labels != nil:
		worktest.Doubter(func(text string) (string, float64) {
			return labels[len(text)%len(labels)], float64(50+len(text)%50) / 100
		})(x)
	case shape.Required != nil:
		verdicts := map[int]rig.Args{}
		for _, line := range worktest.Shown(x) {
			verdicts[line.N] = rig.Args{}
			for _, name := range shape.Required {
				verdicts[line.N][name] = ""
			}
		}
		worktest.Worker(func(*rig.Exchange) string { return string(wire.Encode(verdicts)) })(x)
	case strings.HasPrefix(x.Prompt(), "A part of"):
		worktest.Editor(strings.NewReplacer("print", "log.warning").Replace)(x)
	case worktest.Shown(x) != nil:
		worktest.Worker(func(x *rig.Exchange) string { return fmt.Sprint(worktest.Shown(x)[0].N) })(x)
	case worktest.Piece(x) == "":
		rig.Says("Some text.")(x)
	default:
		worktest.Worker(func(x *rig.Exchange) string { return strings.ReplaceAll(worktest.Piece(x), "our ", "OUR ") })(x)
	}
}

func TestEveryCauseHasARemedy(t *testing.T) {
	extension, _ := ext.New(settings.Dirs{})
	remedies := extension.Remedies
	causes := regexp.MustCompile(`Cause = "(.*)"`).FindAllStringSubmatch(rig.ReadFile(t, "cause/cause.go"), -1)
	rig.Equal(t, len(causes), len(remedies)-1) // One remedy replaces the core's.
	for _, match := range causes {
		rig.True(t, remedies[fault.Cause(match[1])].Action != "", match[1])
	}
}

// Each call in the README and the recipes is run. One that has files is a map.
func TestTheCallsInTheDocsWork(t *testing.T) {
	examples, _ := filepath.Abs("../../docs/examples")
	for page, calls := range map[string]int{"README.md": 5, "README.zh-CN.md": 5, "docs/recipes.md": 17, "docs/patches.md": 1} {
		t.Run(page, func(t *testing.T) {
			out := rig.Folder(t)
			c := rig.Setup{Script: obliging, Args: []string{"-root", examples, "-root", out, "-out", out}}.Start(t)
			found := 0
			working := "" // Of the call before.
			for _, block := range strings.Split(rig.ReadFile(t, "../../"+page), "```json\n")[1:] {
				text, _, _ := strings.Cut(block, "```")
				call, _ := wire.Decode[rig.Args]([]byte(text))
				if call["input_text"] == nil && call["files"] == nil && call["tasks"] == nil {
					continue
				}
				found++
				if call["needs"] != nil {
					call["needs"] = working
				}
				switch {
				case call["tasks"] != nil:
					c.Begin("chat_agent_batch", call)
				case call["files"] != nil:
					c.Begin("chat_agent_map", call)
				default:
					c.Begin("chat_agent", call)
				}
				got := c.Outcome()
				working = got.Working
				rig.Equal(t, got.Error, "", text)
				rig.Equal(t, got.Missed, nil, text)
				rig.True(t, got.Saved != nil || got.Content != "" || got.Results != nil, text)
				rig.Lacks(t, got.Text, "Ignored")
			}
			rig.Equal(t, found, calls)
		})
	}
}

func TestFolders(t *testing.T) {
	home := rig.Folder(t, "notes/a.txt", "inside")
	s := rig.Setup{Env: rig.Env{"HOME": home, "USERPROFILE": home}, Args: []string{"-root", "~/notes", "-out", "~/new"}}
	rig.Equal(t, s.Start(t).OK(rig.Args{"files": "a.txt", "save_to": "b"}).Saved.Path, filepath.Join(home, "new", "b"))
	_, stdout, _, _ := s.Command(t, "", append(s.Args, "check")...)
	rig.Mentions(t, stdout, "notes may be sent to 127.0.0.1")

	for _, bad := range [][]string{{"-root", "gone"}, {"-root", "~"}, {"-root", home + "/notes/.."}, {"-root", "/"}, {"-out", "~/no/parent"}} {
		s.Args = bad
		s.Start(t).Fails(nil, "config/report", bad[0])
	}
	for name, value := range map[string]string{"THINKING_AGENT_PAGE": "1999", "THINKING_AGENT_WAIT": "never"} {
		rig.Setup{Env: rig.Env{name: value}}.Start(t).Fails(nil, "config/report", name)
	}
}

func TestTheCommandLineSpeaksToAPerson(t *testing.T) {
	s := rig.Setup{WorkDir: rig.Folder(t, "a.txt", "a", "b.txt", "b", ".env", "")}
	for command, want := range map[string]struct {
		status int
		words  string
	}{
		"map x":                                 {2, "give -files"},
		"map -files .env x":                     {1, "hidden"},
		"map -files ../*/a.txt x":               {1, "-root"},
		"call -save_to a.txt x":                 {1, "exists"},
		"-root . map -files a.txt b.txt Sum up": {2, `"b.txt" is a file`},
	} {
		t.Run(command, func(t *testing.T) {
			status, _, stderr, provider := s.Command(t, "", strings.Fields(command)...)
			rig.Equal(t, status, want.status)
			rig.Mentions(t, stderr, want.words)
			rig.Equal(t, len(provider.Requests()), 0)
		})
	}
	for _, command := range []string{"call", "map"} {
		_, help, _, _ := s.Command(t, "", command, "-h")
		rig.Lacks(t, help, "\t (")
	}
}

func TestJobs(t *testing.T) {
	start := func(t *testing.T) (c *rig.Client, next string) {
		c = rig.Setup{Script: rig.Stalls, Env: rig.Env{"THINKING_AGENT_WAIT": "0.05"}}.Start(t)
		got := c.OK(nil)
		for !strings.Contains(got.Progress, "characters") {
			got = c.OK(rig.Args{"next": got.Next})
		}
		return c, got.Next
	}
	t.Run("give back what they have when cancelled", func(t *testing.T) {
		c, next := start(t)
		rig.Equal(t, c.Fails(rig.Args{"next": next, "cancel": true}, "network/retry", "cancelled").Content, "so far")
	})
	t.Run("end with the server", func(t *testing.T) {
		c, _ := start(t)
		c.Stdin.Close()
		rig.Equal(t, <-c.Exited, 0)
	})
	t.Run("count as in flight", func(t *testing.T) {
		c, _ := start(t)
		for range 1024 {
			c.Send("tools/call", rig.Args{"name": "chat_agent", "arguments": rig.Args{"input_text": "x"}})
		}
		// On a busy machine any of them may be the last to start, and be refused only once it has become a job.
		for range 3 * 1024 {
			got := c.Outcome()
			if got.Next == "" {
				rig.Mentions(t, got.Error, "1024")
				return
			}
			c.Send("tools/call", rig.Args{"name": "chat_agent_wait", "arguments": rig.Args{"next": got.Next}})
		}
		t.Error("no call was refused")
	})
}

func TestFilesCountAgainstTheLimitOnMemory(t *testing.T) {
	c := rig.Setup{
		Script: (*rig.Exchange).Hang,
		Args:   []string{"-root", rig.Folder(t, "big", strings.Repeat("x", 15*rig.MiB))},
		Env:    rig.Env{"THINKING_AGENT_CONCURRENCY": "1", "THINKING_AGENT_BUDGET": "0"},
	}.Start(t)
	for range 18 {
		c.Send("tools/call", rig.Args{"name": "chat_agent", "arguments": rig.Args{"input_text": "x", "files": "big"}})
	}
	rig.Mentions(t, c.Outcome().Error, "256 MiB")
}
