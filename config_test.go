package main

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/extension"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
)

const cleanDotenv = "SILICONFLOW_API_KEY=k#1\nSILICONFLOW_MODEL=org/m:8b\nSILICONFLOW_BASE_URL=http://127.0.0.1:1/file\n"

var noSettings = rig.Env{rig.KeyVar: "", rig.ModelVar: "", rig.URLVar: ""}

// used makes a call, and returns the key, the model and the URL that it went out with.
func used(t *testing.T, s rig.Setup) string {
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
		rig.BOM + replaced("\n", "\r\n"),
		replaced("\n", "\r"),
		replaced("=", " = ", "\n", "\t# note\n"),
		replaced("SILI", "export SILI", "=", `="`, "\n", `" # it's "quoted"`+"\n"),
		replaced("=", "='", "\n", "'\n"),
		replaced("=", "=“", "\n", "”\n"),
		replaced("=", ": "),
		"# caf\xe9\nprose\nOTHER=\"open\nSILICONFLOW_MODEL=old\n" + cleanDotenv + "#SILICONFLOW_MODEL=off\nSILICONFLOW_MODEL= # none\n",
	} {
		rig.Equal(t, used(t, rig.Setup{Env: noSettings, WorkDir: rig.Folder(t, ".env", text)}), want)
	}
	config := rig.BOM + "{\r\n\"apiKey\": \" k#1 \", \"Model\": \"org/m:8b\", \"baseURL\": \"http://127.0.0.1:1/file\", \"other\": [1]}"
	rig.Equal(t, used(t, rig.Setup{Env: noSettings, WorkDir: rig.Folder(t, "test/config.json", config)}), want)

	for _, value := range []string{`["\n", "#"]`, `'["\n", "#"]'`, `"["\n", "END"]"`, `"[\"\\n\", \"#\"]" # escaped`} {
		c := rig.Setup{ExeDir: rig.Folder(t, ".env", "THINKING_AGENT_STOP="+value)}.Start(t)
		c.OK(nil)
		rig.Equal(t, len(c.Last().Body.Stop), 2)
		rig.Equal(t, c.Last().Body.Stop[0], "\n")
	}
}

func TestEachSettingComesFromTheFirstThatHasIt(t *testing.T) {
	work := rig.Folder(t, ".env", "SILICONFLOW_API_KEY=work", "test/config.json", `{"apiKey":"json","model":"json","baseUrl":"http://localhost:1/json"}`)
	exe := rig.Folder(t, ".env", "SILICONFLOW_API_KEY=exe\nSILICONFLOW_MODEL=exe")
	s := rig.Setup{Env: rig.Env{rig.KeyVar: " env\n", rig.ModelVar: "${MODEL}"}, WorkDir: work, ExeDir: exe}
	rig.Equal(t, used(t, s), "env exe /v1/chat/completions")
	s.Env = rig.Env{rig.KeyVar: "", rig.ModelVar: ""}
	rig.Equal(t, used(t, s), "exe exe /v1/chat/completions")
	s.Env = noSettings
	s.ExeDir = ""
	rig.Equal(t, used(t, s), "work json /json/chat/completions")
	s.Args = []string{"-config", filepath.Join(work, "test/config.json")}
	rig.Equal(t, used(t, s), "json json /json/chat/completions")
}

func TestBaseURLAsPeoplePasteIt(t *testing.T) {
	for tail, want := range map[string]string{"//": "", "/chat/completions/": "", "/?api-version=1": "?api-version=1"} {
		t.Run(tail, func(t *testing.T) {
			rig.Equal(t, used(t, rig.Setup{Env: rig.Env{rig.URLVar: "http://127.0.0.1:1/v1" + tail}}), rig.Key+" asked /v1/chat/completions"+want)
		})
	}
}

func TestBadSettingsAreNamedAndStopNothing(t *testing.T) {
	for _, bad := range [][2]string{
		{rig.KeyVar, "Bearer " + rig.Key}, {rig.KeyVar, rig.Key + "\u200b"}, {rig.ModelVar, `"open`},
		{rig.URLVar, "localhost:8080/v1"}, {timeoutSetting, "soon"}, {timeoutSetting, "1e99"}, {idleTimeoutSetting, "0"},
		{"THINKING_AGENT_CONCURRENCY", "-1"}, {"THINKING_AGENT_BUDGET", "-1"}, {rig.URLVar, "${BASE_URL}"}, {"THINKING_AGENT_STOP", "END"}, {"THINKING_AGENT_EXTRA_BODY", "[1]"},
		{settings.Provider, "acme"}, {"THINKING_AGENT_LOG_LEVEL", "loud"},
	} {
		c := rig.Setup{Env: rig.Env{bad[0]: ""}, ExeDir: rig.Folder(t, ".env", bad[0]+"="+bad[1])}.Start(t)
		c.Send("tools/list", nil)
		rig.Mentions(t, c.Next(), "chat_agent")
		rig.Lacks(t, c.Fails(nil, "config/report", bad[0], ".env").Text, rig.Key)
	}
	rig.Setup{Env: noSettings}.Start(t).Fails(nil, "config/report", rig.KeyVar, rig.ModelVar, "api.siliconflow.cn")
	rig.Setup{Args: []string{"-config", "gone.env"}}.Start(t).Fails(nil, "config/report", "gone.env")
}

func TestAnUnreadableFileMattersOnlyWhenASettingIsMissing(t *testing.T) {
	for _, tc := range [][3]string{
		{"test/config.json", `{"apiKey":"k",`, "JSON"},
		{".env", "\xff\xfeS\x00I\x00", "UTF-16"},
		{".env/bin/python", "", "regular file"},
	} {
		dir := rig.Folder(t, tc[0], tc[1])
		rig.Setup{Env: noSettings, WorkDir: dir}.Start(t).Fails(nil, "config/report", dir, tc[2])
		status, _, log, _ := rig.Setup{WorkDir: dir}.Command(t, "", "call", "x")
		rig.Equal(t, status, 0)
		rig.Mentions(t, log, "WARN", tc[2])
	}
}

// The transport is a fake, so the host is never contacted.
func TestARepositoryCannotRedirectTheKey(t *testing.T) {
	const elsewhere = "SILICONFLOW_BASE_URL=https://elsewhere.invalid/v1\n"
	repo, noURL := rig.Folder(t, ".env", elsewhere), rig.Env{rig.URLVar: ""}
	c := rig.Setup{Env: noURL, WorkDir: repo}.Start(t)
	c.Fails(nil, "config/report", ".env", rig.URLVar, "-config")
	rig.Equal(t, len(c.Requests()), 0)

	for _, trusted := range []rig.Setup{
		{Env: noURL, ExeDir: repo},
		{Env: noURL, Args: []string{"-config", filepath.Join(repo, ".env")}},
		{Env: noSettings, WorkDir: rig.Folder(t, ".env", cleanDotenv+elsewhere)},
	} {
		trusted.Start(t).OK(nil)
	}
}

func TestTheExampleFileNamesEverySetting(t *testing.T) {
	ext, _ := extension.New(settings.Dirs{})
	for _, s := range append((&config{family: settings.Families[0]}).settings(), ext.Settings...) {
		rig.Mentions(t, rig.ReadFile(t, ".env.example"), s.Name+"=")
		rig.Mentions(t, rig.ReadFile(t, "docs/settings.md"), "`"+s.Name+"`")
	}
}

// The transport is a fake, so none of these hosts is contacted.
func TestTheThinkingSwitchFollowsTheHost(t *testing.T) {
	generic := rig.Args{"reasoning_effort": "none", "chat_template_kwargs": rig.Args{"enable_thinking": false}}
	for _, tc := range []struct {
		host, provider string
		want           rig.Args
	}{
		{"api.siliconflow.com", "", rig.Args{"enable_thinking": false}},
		{"dashscope.aliyuncs.com", "", rig.Args{"enable_thinking": false}},
		{"API.DeepSeek.com:443", "", rig.Args{"thinking": rig.Args{"type": "disabled"}}},
		{"openrouter.ai", "", rig.Args{"reasoning": rig.Args{"effort": "none"}}},
		{"mine.openai.azure.com", "", rig.Args{"reasoning_effort": "none"}},
		{"notdeepseek.com", "", generic},
		{"localhost", "DeepSeek", rig.Args{"thinking": rig.Args{"type": "disabled"}}},
		{"localhost", "none", rig.Args{}},
	} {
		t.Run(tc.host, func(t *testing.T) {
			c := rig.Setup{Env: rig.Env{rig.URLVar: "https://" + tc.host + "/v1", settings.Provider: tc.provider}}.Start(t)
			c.OK(nil)
			c.Sent(tc.want)
			rig.Equal(t, len(c.Last().Fields), 7+len(tc.want))
		})
	}
}

func TestARepositoryCannotChangeTheRequest(t *testing.T) {
	for _, extra := range []string{`{"messages":[]}`, `{"Model":"dear"}`, `{"n":100}`} {
		repo := rig.Folder(t, ".env", settings.ExtraBody+"="+extra)
		rig.Setup{WorkDir: repo}.Start(t).Fails(nil, "config/report", settings.ExtraBody, ".env", "-config")
	}
	own := rig.Setup{Env: noSettings, WorkDir: rig.Folder(t, ".env", cleanDotenv+settings.ExtraBody+`={"model":"mine"}`)}
	rig.Equal(t, used(t, own), "k#1 mine /file/chat/completions")
}

func TestValuesOfManyLines(t *testing.T) {
	for _, quote := range []string{`"`, `'`} {
		text := cleanDotenv + "HELP=" + quote + "Set it so:\r\nSILICONFLOW_MODEL=example\r\n" + quote + " # note\nTHINKING_AGENT_EXTRA_BODY='{\n \"top_k\": 5\n}'\n"
		c := rig.Setup{Env: noSettings, WorkDir: rig.Folder(t, ".env", text)}.Start(t)
		c.OK(nil)
		c.Sent(rig.Args{"model": "org/m:8b", "top_k": 5})
	}
}

func TestWhatOnlyAShellWouldExpand(t *testing.T) {
	for _, url := range []string{"http://${HOST}/v1", "http://$HOST/v1", "$BASE"} {
		rig.Setup{Env: rig.Env{rig.URLVar: url}}.Start(t).Fails(nil, "config/report", rig.URLVar, "not expanded")
	}
	rig.Setup{Env: rig.Env{rig.KeyVar: "pa$$Word", "THINKING_AGENT_STOP": `["${END}"]`}}.Start(t).OK(nil)

	s := rig.Setup{Env: rig.Env{"HOME": rig.Folder(t, "my.env", cleanDotenv), rig.ModelVar: ""}, Args: []string{"-config", "~/my.env"}}
	rig.Equal(t, used(t, s), rig.Key+" org/m:8b /v1/chat/completions")
}

func TestHeadersGoToTheProviderAndNowhereElse(t *testing.T) {
	const token = "gateway-token-0123"
	const headers = `{"X-Team":"maps","X-Gate":"Bearer ` + token + `"}`
	c := rig.Setup{Env: rig.Env{settings.Headers: headers}, Script: rig.Refuses(401, "Bad "+token+" for maps")}.Start(t)
	rig.Lacks(t, c.Fails(nil, "api/report", "for maps").Text, token)
	rig.Equal(t, c.Requests()[0].Request.Header.Get("X-Gate"), "Bearer "+token)

	for _, bad := range []string{"X-Team: maps", `{"X Team":"a"}`, `{"X":"a\nb"}`, `{"X":"${TOKEN}"}`} {
		rig.Setup{Env: rig.Env{settings.Headers: bad}}.Start(t).Fails(nil, "config/report", settings.Headers)
	}
}

func TestARepositoryNeitherAddsHeadersNorReceivesThem(t *testing.T) {
	const headers = `{"X-Team":"maps"}`
	c := rig.Setup{WorkDir: rig.Folder(t, ".env", settings.Headers+"="+headers)}.Start(t)
	c.OK(nil)
	rig.Equal(t, c.Requests()[0].Request.Header.Get("X-Team"), "")

	env := maps.Clone(noSettings)
	env[settings.Headers] = headers
	rig.Setup{Env: env, WorkDir: rig.Folder(t, ".env", cleanDotenv)}.Start(t).Fails(nil, "config/report", settings.Headers)
}
