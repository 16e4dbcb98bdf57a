package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestAConversationWithTools(t *testing.T) {
	var together sync.WaitGroup
	together.Add(2)
	r := newRig(t, func(x *exchange) {
		if x.last().Content == "first" {
			x.calls(delegate("left"), delegate("right"))
		} else {
			x.say("all done")
		}
	}, func(x *exchange) {
		together.Done()
		together.Wait() // Neither is answered until both have been asked.
		time.Sleep(400 * time.Millisecond)
		x.say("did " + x.last().Content)
	})
	out := r.run(0, bom+"first\r\n\nsecond\nQuit\nnever", "chat", "-tag", "试 1")
	has(t, out, "let me delegate", `[2] chat_agent: {"input_text":"right"}`, "[1] progress: waiting", `"content":"did left"`, "all done",
		"thinking model 200 in, 20 out; worker 14 in, 6 out", "!never", "!\x1b")

	thinkers, _ := r.seen()
	equal(t, len(thinkers), 3)
	has(t, thinkers[0].raw, `"enable_thinking":true`, `"name":"chat_agent_batch"`, `"role":"system","content":"Hand steps of reasoning`, "!max_tokens\":0")
	history := thinkers[2].body.Messages
	equal(t, history[2], message{Role: "assistant", Thinking: "let me delegate",
		ToolCalls: []toolCall{{"id0", "function", delegate("left")}, {"id1", "function", delegate("right")}}})
	equal(t, history[3].ToolCallID, "id0")
	equal(t, history[4].ToolCallID, "id1")
	equal(t, history[5].Content, "all done")
	has(t, history[4].Content, "did right")

	saved := parse[transcript](t, r.saved("results/chat-*-试 1.json"))
	equal(t, saved.Format, 1)
	equal(t, len(saved.Turns), 2)
	equal(t, saved.Turns[0].Worker, tokens{14, 6})
	equal(t, len(saved.Turns[0].Steps[0].Calls), 2)
	has(t, r.saved("results/*.md"), "## Turn 2", "did left")
}

func TestCallsThatArriveAsText(t *testing.T) {
	bare := func(task string) string { return `{"name":"chat_agent","arguments":{"input_text":"` + task + `"}}` }
	written := func(task string) string { return "<tool_call>" + bare(task) + "</tool_call>" }
	r := newRig(t, func(x *exchange) {
		switch x.last().Content {
		case "tagged":
			x.say("<think>" + written("mused") + "</think>" + written("meant") + "<tool_call>{oops</tool_call><tool_call>{")
		case "bare":
			x.say("\n\n" + bare("meant") + "\nANSWER: 5")
		case "quoted":
			x.say("A call looks like " + bare("mused"))
		case "data":
			x.say(`{"name":"Ann"}`)
		default:
			x.say("all done")
		}
	}, func(x *exchange) { x.say("did " + x.last().Content) })
	has(t, r.run(0, "tagged", "chat"), "did meant", "!did mused", "They were: {oops", "![3]", "all done")
	has(t, r.run(0, "bare", "chat"), "did meant", "all done")
	has(t, r.run(0, "quoted\ndata", "chat"), "Ann", "![1]", "!all done")
}

func TestAConversationWithoutTools(t *testing.T) {
	var r *rig
	r = newRig(t, func(x *exchange) {
		if len(x.body.Messages) == 3 {
			has(t, r.saved("results/*.json"), "one") // Saved before the conversation is over.
		}
		fmt.Fprint(x, `{"choices":[{"message":{"content":"not streamed"},"finish_reason":"length"}]}`)
	}, nil)
	has(t, r.run(0, "one\ntwo", "chat", "-without-tool", "-max-tokens", "50"), "not streamed", "cut by the output limit")
	thinkers, _ := r.seen()
	has(t, thinkers[1].raw, `"max_tokens":50`, "!tools", "!system")
}

func TestNothingEndsTheConversation(t *testing.T) {
	r := newRig(t, func(x *exchange) {
		switch x.last().Content {
		case "refused":
			http.Error(x, "bad key "+testKey, http.StatusUnauthorized)
		case "broken":
			x.delta(members{"content": "half a reply"}, nil)
		case "malformed":
			x.calls(function{"chat_agent", `{"input_text": "unclosed`}, function{"no_such_tool", "{}"}, function{"chat_agent", ""})
		default:
			x.say("still here")
		}
	}, nil)
	out := r.run(0, "refused\nbroken\nmalformed\n", "chat")
	has(t, out, "HTTP 401", "broke off", "not one whole JSON object", "no_such_tool", "input_text is required", "still here", "!"+testKey)
	has(t, r.saved("results/*.json"), "half a reply", "unclosed", "!"+testKey)
	thinkers, _ := r.seen()
	history := thinkers[3].body.Messages
	equal(t, history[1].Content, "malformed")
	equal(t, history[2].ToolCalls[0].Function.Arguments, "{}")
}

func TestTheThinkerAdaptsToItsProvider(t *testing.T) {
	var asked atomic.Int32
	r := newRig(t, func(x *exchange) {
		switch n := asked.Add(1); {
		case strings.Contains(x.raw, "chat_template_kwargs"):
			http.Error(x, "Unknown parameter: chat_template_kwargs", 400)
		case strings.Contains(x.raw, `"max_tokens":9`):
			http.Error(x, "use max_completion_tokens", 400)
		case n == 3:
			http.Error(x, "busy", http.StatusServiceUnavailable)
		case n == 5: // As when an idle connection is closed just as it is reused.
			panic(http.ErrAbortHandler)
		default:
			x.say("fine")
		}
	}, nil)
	has(t, r.run(0, "one\ntwo", "chat", "-max-tokens", "9"), "fine", "!HTTP")
	thinkers, _ := r.seen()
	equal(t, len(thinkers), 6)
}

func TestToolRoundsAreLimited(t *testing.T) {
	r := newRig(t, func(x *exchange) { x.calls(delegate("again")) }, func(x *exchange) { x.say("ok") })
	has(t, r.run(0, "loop", "chat"), "stopped after 20 rounds")
	thinkers, delegated := r.seen()
	equal(t, len(delegated), 20)
	has(t, thinkers[20].raw, `"tool_choice":"none"`)
}

func TestCtrlCCancelsOnlyTheTurn(t *testing.T) {
	var r *rig
	hungUp := make(chan struct{})
	r = newRig(t, func(x *exchange) {
		if x.last().Content == "slow" {
			x.calls(delegate("forever"))
		} else {
			<-hungUp
			x.say("next answer")
		}
	}, func(x *exchange) {
		r.interrupts <- os.Interrupt
		<-x.request.Context().Done()
		close(hungUp)
	})
	has(t, r.run(0, "slow\nnext", "chat"), "cancelled", "next answer")
}

func TestModelTextStaysTextInAChat(t *testing.T) {
	r := newRig(t, func(x *exchange) { x.say("\x1b]0;title\a\n```\n# Heading <img src=x>") }, nil)
	has(t, r.run(0, "hi", "chat"), "!\x1b", "!\a")
	has(t, r.saved("results/*.md"), "``````text\n\ufffd]0;title\ufffd\n```\n# Heading <img src=x>\n``````\n")
}

func TestSettings(t *testing.T) {
	r := newRig(t, func(x *exchange) { x.say("hello") }, nil)
	has(t, r.run(1, "", "chat", "-base-url", "https://elsewhere.invalid/v1"), labKeySetting)
	has(t, r.run(1, "", "chat", "-server", "./no-such-server"), "-server")
	has(t, r.run(2, "", "chat", "-tag", "../up"), "-tag")
	r.environ = r.environ[3:]
	has(t, r.run(1, "", "chat"), "SILICONFLOW_API_KEY")

	r.write(".env", "export siliconflow_api_key='from-file'\r\nTHINKING_AGENT_PROVIDER=deepseek\r\nSILICONFLOW_BASE_URL="+r.url)
	r.write("test/config.json", `{"model":"from-json"}`)
	r.run(0, "hi", "chat", "-server", "") // Builds this checkout's.
	r.environ = append(r.environ, labKeySetting+"=other-key")
	r.run(0, "hi", "chat", "-model", "big", "-base-url", r.url+"/other")
	thinkers, _ := r.seen()
	for i, want := range []string{"Bearer from-file from-json /chat/completions", "Bearer other-key big /other/chat/completions"} {
		x := thinkers[i]
		equal(t, fmt.Sprint(x.request.Header.Get("Authorization"), " ", x.body.Model, " ", x.request.URL), want)
	}
	has(t, thinkers[0].raw, `"thinking":{"type":"enabled"}`)
}
