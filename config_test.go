package main

import (
	"path/filepath"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/extension"
	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
)

const cleanDotenv = "SILICONFLOW_API_KEY=k#1\nSILICONFLOW_MODEL=org/m:8b\nSILICONFLOW_BASE_URL=http://127.0.0.1:1/file\n"

var noSettings = Env{KeyVar: "", ModelVar: "", URLVar: ""}

// used makes a call, and returns the key, the model and the URL that it went out with.
func used(t *testing.T, s Setup) string {
	t.Helper()
	c := s.Start(t)
	c.OK(nil)
	x := c.Last()
	return strings.Join([]string{strings.TrimPrefix(x.Request.Header.Get("Authorization"), "Bearer "), strings.Trim(string(x.Fields["model"]), `"`), x.Request.URL.RequestURI()}, " ")
}

func TestSettingsFilesAsPeopleWriteThem(t *testing.T) {
	const want = "k#1 org/m:8b /file/chat/completions"
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanDotenv) }
	for _, text := range []string{
		cleanDotenv,
		strings.TrimSpace(cleanDotenv),
		strings.ToLower(cleanDotenv),
		BOM + replaced("\n", "\r\n"),
		replaced("\n", "\r"),
		replaced("=", " = ", "\n", "\t# note\n"),
		replaced("SILI", "export SILI", "=", `="`, "\n", `" # it's "quoted"`+"\n"),
		replaced("=", "='", "\n", "'\n"),
		replaced("=", "=“", "\n", "”\n"),
		replaced("=", ": "),
		"# caf\xe9\nprose\nOTHER=\"open\nSILICONFLOW_MODEL=old\n" + cleanDotenv + "#SILICONFLOW_MODEL=off\nSILICONFLOW_MODEL= # none\n",
	} {
		Equal(t, used(t, Setup{Env: noSettings, WorkDir: Folder(t, ".env", text)}), want)
	}
	config := BOM + "{\r\n\"apiKey\": \" k#1 \", \"Model\": \"org/m:8b\", \"baseURL\": \"http://127.0.0.1:1/file\", \"other\": [1]}"
	Equal(t, used(t, Setup{Env: noSettings, WorkDir: Folder(t, "test/config.json", config)}), want)

	for _, value := range []string{`["\n", "#"]`, `'["\n", "#"]'`, `"["\n", "END"]"`, `"[\"\\n\", \"#\"]" # escaped`} {
		c := Setup{WorkDir: Folder(t, ".env", "THINKING_AGENT_STOP="+value)}.Start(t)
		c.OK(nil)
		Equal(t, len(c.Last().Body.Stop), 2)
		Equal(t, c.Last().Body.Stop[0], "\n")
	}
}

func TestEachSettingComesFromTheFirstThatHasIt(t *testing.T) {
	work := Folder(t, ".env", "SILICONFLOW_API_KEY=work", "test/config.json", `{"apiKey":"json","model":"json","baseUrl":"http://localhost:1/json"}`)
	exe := Folder(t, ".env", "SILICONFLOW_API_KEY=exe\nSILICONFLOW_MODEL=exe")
	s := Setup{Env: Env{KeyVar: " env\n", ModelVar: "${MODEL}"}, WorkDir: work, ExeDir: exe}
	Equal(t, used(t, s), "env exe /v1/chat/completions")
	s.Env = Env{KeyVar: "", ModelVar: ""}
	Equal(t, used(t, s), "exe exe /v1/chat/completions")
	s.Env = noSettings
	s.ExeDir = ""
	Equal(t, used(t, s), "work json /json/chat/completions")
	s.Args = []string{"-config", filepath.Join(work, "test/config.json")}
	Equal(t, used(t, s), "json json /json/chat/completions")
}

func TestBaseURLAsPeoplePasteIt(t *testing.T) {
	for tail, want := range map[string]string{"//": "", "/chat/completions/": "", "/?api-version=1": "?api-version=1"} {
		t.Run(tail, func(t *testing.T) {
			Equal(t, used(t, Setup{Env: Env{URLVar: "http://127.0.0.1:1/v1" + tail}}), Key+" asked /v1/chat/completions"+want)
		})
	}
}

func TestBadSettingsAreNamedAndStopNothing(t *testing.T) {
	for _, bad := range [][2]string{
		{KeyVar, "Bearer " + Key}, {KeyVar, Key + "\u200b"}, {ModelVar, `"open`},
		{URLVar, "localhost:8080/v1"}, {timeoutSetting, "soon"}, {timeoutSetting, "1e99"}, {idleTimeoutSetting, "0"},
		{"THINKING_AGENT_CONCURRENCY", "-1"}, {"THINKING_AGENT_BUDGET", "-1"}, {URLVar, "${BASE_URL}"}, {"THINKING_AGENT_STOP", "END"}, {"THINKING_AGENT_EXTRA_BODY", "[1]"},
		{settings.Provider, "acme"}, {"THINKING_AGENT_LOG_LEVEL", "loud"},
	} {
		c := Setup{Env: Env{bad[0]: ""}, ExeDir: Folder(t, ".env", bad[0]+"="+bad[1])}.Start(t)
		c.Send("tools/list", nil)
		Mentions(t, c.Next(), "chat_agent")
		Lacks(t, c.Fails(nil, "config/report", bad[0], ".env").Text, Key)
	}
	Setup{Env: noSettings}.Start(t).Fails(nil, "config/report", KeyVar, ModelVar, "api.siliconflow.cn")
	Setup{Args: []string{"-config", "gone.env"}}.Start(t).Fails(nil, "config/report", "gone.env")
}

func TestAnUnreadableFileMattersOnlyWhenASettingIsMissing(t *testing.T) {
	for _, tc := range [][3]string{
		{"test/config.json", `{"apiKey":"k",`, "JSON"},
		{".env", "\xff\xfeS\x00I\x00", "UTF-16"},
		{".env/bin/python", "", "regular file"},
	} {
		dir := Folder(t, tc[0], tc[1])
		Setup{Env: noSettings, WorkDir: dir}.Start(t).Fails(nil, "config/report", dir, tc[2])
		status, _, log, _ := Setup{WorkDir: dir}.Command(t, "", "call", "x")
		Equal(t, status, 0)
		Mentions(t, log, "WARN", tc[2])
	}
}

// The transport is a fake, so the host is never contacted.
func TestARepositoryCannotRedirectTheKey(t *testing.T) {
	const elsewhere = "SILICONFLOW_BASE_URL=https://elsewhere.invalid/v1\n"
	repo, noURL := Folder(t, ".env", elsewhere), Env{URLVar: ""}
	c := Setup{Env: noURL, WorkDir: repo}.Start(t)
	c.Fails(nil, "config/report", ".env", URLVar, "-config")
	Equal(t, len(c.Requests()), 0)

	for _, trusted := range []Setup{
		{Env: noURL, ExeDir: repo},
		{Env: noURL, Args: []string{"-config", filepath.Join(repo, ".env")}},
		{Env: noSettings, WorkDir: Folder(t, ".env", cleanDotenv+elsewhere)},
	} {
		trusted.Start(t).OK(nil)
	}
}

func TestTheExampleFileNamesEverySetting(t *testing.T) {
	for _, s := range append((&config{family: settings.Families[0]}).settings(), extension.New(settings.Dirs{}).Settings...) {
		Mentions(t, ReadFile(t, ".env.example"), s.Name+"=")
		Mentions(t, ReadFile(t, "docs/settings.md"), "`"+s.Name+"`")
	}
}

// The transport is a fake, so none of these hosts is contacted.
func TestTheThinkingSwitchFollowsTheHost(t *testing.T) {
	generic := Args{"reasoning_effort": "none", "chat_template_kwargs": Args{"enable_thinking": false}}
	for _, tc := range []struct {
		host, provider string
		want           Args
	}{
		{"api.siliconflow.com", "", Args{"enable_thinking": false}},
		{"dashscope.aliyuncs.com", "", Args{"enable_thinking": false}},
		{"API.DeepSeek.com:443", "", Args{"thinking": Args{"type": "disabled"}}},
		{"openrouter.ai", "", Args{"reasoning": Args{"effort": "none"}}},
		{"mine.openai.azure.com", "", Args{"reasoning_effort": "none"}},
		{"notdeepseek.com", "", generic},
		{"localhost", "DeepSeek", Args{"thinking": Args{"type": "disabled"}}},
		{"localhost", "none", Args{}},
	} {
		t.Run(tc.host, func(t *testing.T) {
			c := Setup{Env: Env{URLVar: "https://" + tc.host + "/v1", settings.Provider: tc.provider}}.Start(t)
			c.OK(nil)
			c.Sent(tc.want)
			Equal(t, len(c.Last().Fields), 7+len(tc.want))
		})
	}
}

func TestARepositoryCannotChangeTheRequest(t *testing.T) {
	for _, extra := range []string{`{"messages":[]}`, `{"Model":"dear"}`, `{"n":100}`} {
		repo := Folder(t, ".env", settings.ExtraBody+"="+extra)
		Setup{WorkDir: repo}.Start(t).Fails(nil, "config/report", settings.ExtraBody, ".env", "-config")
	}
	own := Setup{Env: noSettings, WorkDir: Folder(t, ".env", cleanDotenv+settings.ExtraBody+`={"model":"mine"}`)}
	Equal(t, used(t, own), "k#1 mine /file/chat/completions")
}

func TestValuesOfManyLines(t *testing.T) {
	for _, quote := range []string{`"`, `'`} {
		text := cleanDotenv + "HELP=" + quote + "Set it so:\r\nSILICONFLOW_MODEL=example\r\n" + quote + " # note\nTHINKING_AGENT_EXTRA_BODY='{\n \"top_k\": 5\n}'\n"
		c := Setup{Env: noSettings, WorkDir: Folder(t, ".env", text)}.Start(t)
		c.OK(nil)
		c.Sent(Args{"model": "org/m:8b", "top_k": 5})
	}
}

func TestWhatOnlyAShellWouldExpand(t *testing.T) {
	for _, url := range []string{"http://${HOST}/v1", "http://$HOST/v1", "$BASE"} {
		Setup{Env: Env{URLVar: url}}.Start(t).Fails(nil, "config/report", URLVar, "not expanded")
	}
	Setup{Env: Env{KeyVar: "pa$$Word", "THINKING_AGENT_STOP": `["${END}"]`}}.Start(t).OK(nil)

	s := Setup{Env: Env{"HOME": Folder(t, "my.env", cleanDotenv), ModelVar: ""}, Args: []string{"-config", "~/my.env"}}
	Equal(t, used(t, s), Key+" org/m:8b /v1/chat/completions")
}
