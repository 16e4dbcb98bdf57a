package main

import (
	"path/filepath"
	"strings"
	"testing"
)

const cleanDotenv = "SILICONFLOW_API_KEY=k#1\nSILICONFLOW_MODEL=org/m:8b\nSILICONFLOW_BASE_URL=http://127.0.0.1:1/file\n"

var noSettings = env{keySetting: "", modelSetting: "", baseURLSetting: ""}

// used makes a call, and returns the key, the model and the URL that it went out with.
func used(t *testing.T, s setup) string {
	t.Helper()
	c := s.start(t)
	c.ok(nil)
	x := c.last()
	return strings.Join([]string{strings.TrimPrefix(x.request.Header.Get("Authorization"), "Bearer "), unquoted(x.fields["model"]), x.request.URL.RequestURI()}, " ")
}

func TestSettingsFilesAsPeopleWriteThem(t *testing.T) {
	const want = "k#1 org/m:8b /file/chat/completions"
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanDotenv) }
	for _, text := range []string{
		cleanDotenv,
		strings.TrimSpace(cleanDotenv),
		strings.ToLower(cleanDotenv),
		bom + replaced("\n", "\r\n"),
		replaced("\n", "\r"),
		replaced("=", " = ", "\n", "\t# note\n"),
		replaced("SILI", "export SILI", "=", `="`, "\n", `" # it's "quoted"`+"\n"),
		replaced("=", "='", "\n", "'\n"),
		replaced("=", "=“", "\n", "”\n"),
		replaced("=", ": "),
		"# caf\xe9\nprose\nOTHER=\"open\nSILICONFLOW_MODEL=old\n" + cleanDotenv + "#SILICONFLOW_MODEL=off\nSILICONFLOW_MODEL= # none\n",
	} {
		equal(t, used(t, setup{env: noSettings, workDir: folder(t, ".env", text)}), want)
	}
	config := bom + "{\r\n\"apiKey\": \" k#1 \", \"Model\": \"org/m:8b\", \"baseURL\": \"http://127.0.0.1:1/file\", \"other\": [1]}"
	equal(t, used(t, setup{env: noSettings, workDir: folder(t, "test/config.json", config)}), want)

	for _, value := range []string{`["\n", "#"]`, `'["\n", "#"]'`, `"["\n", "END"]"`, `"[\"\\n\", \"#\"]" # escaped`} {
		c := setup{workDir: folder(t, ".env", "THINKING_AGENT_STOP="+value)}.start(t)
		c.ok(nil)
		equal(t, []any{len(c.last().body.Stop), c.last().body.Stop[0]}, []any{2, "\n"})
	}
}

func TestEachSettingComesFromTheFirstThatHasIt(t *testing.T) {
	work := folder(t, ".env", "SILICONFLOW_API_KEY=work", "test/config.json", `{"apiKey":"json","model":"json","baseUrl":"http://localhost:1/json"}`)
	exe := folder(t, ".env", "SILICONFLOW_API_KEY=exe\nSILICONFLOW_MODEL=exe")
	s := setup{env: env{keySetting: " env\n", modelSetting: "${MODEL}", baseURLSetting: " "}, workDir: work, exeDir: exe}
	equal(t, used(t, s), "env exe /json/chat/completions")
	s.env = noSettings
	equal(t, used(t, s), "work exe /json/chat/completions")
	s.args = []string{"-config", filepath.Join(work, "test/config.json")}
	equal(t, used(t, s), "json json /json/chat/completions")
}

func TestBaseURLAsPeoplePasteIt(t *testing.T) {
	for tail, want := range map[string]string{"//": "", "/chat/completions/": "", "/?api-version=1": "?api-version=1"} {
		equal(t, used(t, setup{env: env{baseURLSetting: "http://127.0.0.1:1/v1" + tail}}), testKey+" asked /v1/chat/completions"+want)
	}
}

func TestBadSettingsAreNamedAndStopNothing(t *testing.T) {
	for _, bad := range [][2]string{
		{keySetting, "Bearer " + testKey}, {keySetting, testKey + "\u200b"}, {modelSetting, `"open`},
		{baseURLSetting, "localhost:8080/v1"}, {timeoutSetting, "soon"}, {timeoutSetting, "1e99"}, {idleTimeoutSetting, "0"},
		{"THINKING_AGENT_CONCURRENCY", "-1"}, {"THINKING_AGENT_STOP", "END"}, {"THINKING_AGENT_EXTRA_BODY", "[1]"},
		{providerSetting, "acme"}, {"THINKING_AGENT_LOG_LEVEL", "loud"},
	} {
		c := setup{env: env{bad[0]: ""}, exeDir: folder(t, ".env", bad[0]+"="+bad[1])}.start(t)
		c.send("tools/list", nil)
		mentions(t, c.next(), "chat_agent")
		lacks(t, c.fails(nil, "config/report", bad[0], ".env").text, testKey)
	}
	setup{env: noSettings}.start(t).fails(nil, "config/report", keySetting, modelSetting)
	setup{args: []string{"-root", "gone"}}.start(t).fails(nil, "config/report", "-root", "gone")
	setup{args: []string{"-config", "gone.env"}}.start(t).fails(nil, "config/report", "gone.env")
}

func TestAnUnreadableFileMattersOnlyWhenASettingIsMissing(t *testing.T) {
	for _, tc := range [][3]string{
		{"test/config.json", `{"apiKey":"k",`, "JSON"},
		{".env", "\xff\xfeS\x00I\x00", "UTF-16"},
		{".env/bin/python", "", "regular file"},
	} {
		dir := folder(t, tc[0], tc[1])
		setup{env: noSettings, workDir: dir}.start(t).fails(nil, "config/report", dir, tc[2])
		status, _, log, _ := setup{workDir: dir}.command(t, "", "call", "x")
		equal(t, status, 0)
		mentions(t, log, "WARN", tc[2])
	}
}

// The transport is a fake, so the host is never contacted.
func TestARepositoryCannotRedirectTheKey(t *testing.T) {
	const elsewhere = "SILICONFLOW_BASE_URL=https://elsewhere.invalid/v1\n"
	repo, noURL := folder(t, ".env", elsewhere), env{baseURLSetting: ""}
	c := setup{env: noURL, workDir: repo}.start(t)
	c.fails(nil, "config/report", ".env", "elsewhere.invalid")
	equal(t, len(c.requests()), 0)

	for _, trusted := range []setup{
		{env: noURL, exeDir: repo},
		{env: noURL, args: []string{"-config", filepath.Join(repo, ".env")}},
		{env: noURL, workDir: folder(t, ".env", "SILICONFLOW_BASE_URL=http://[::1]:1/v1")},
		{env: noSettings, workDir: folder(t, ".env", cleanDotenv+elsewhere)},
	} {
		trusted.start(t).ok(nil)
	}
}

func TestTheExampleFileNamesEverySetting(t *testing.T) {
	for _, s := range new(config).settings() {
		mentions(t, readFile(t, ".env.example"), s.name+"=")
		mentions(t, readFile(t, "docs/settings.md"), "`"+s.name+"`")
	}
}
