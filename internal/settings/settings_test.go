package settings_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
)

func find(env rig.Env, configFile, workDir string) (settings.Sources, []string) {
	return settings.Find(func(name string) string { return env[name] }, configFile, settings.Dirs{Work: workDir, Exe: "no such folder"})
}

func TestAValueAsPeopleWriteIt(t *testing.T) {
	for _, text := range []string{
		rig.BOM + "export siliconflow_model = m#1 # note\r\n", `SILICONFLOW_MODEL="m#1" # note`, "SILICONFLOW_MODEL: “m#1”",
		"A=\"open\nSILICONFLOW_MODEL=m#1", "SILICONFLOW_MODEL=m#1\nHELP=\"a \\\" b\nSILICONFLOW_MODEL=no\n\"\n", `{"Model":" m#1 "}`,
	} {
		found, _ := find(rig.Env{rig.ModelVar: "${MODEL}"}, "", rig.Folder(t, ".env", text))
		value, _ := found.Lookup(rig.ModelVar)
		rig.Equal(t, value, "m#1", text)
	}
}

func TestAFileThatCannotBeReadIsNamed(t *testing.T) {
	dir := rig.Folder(t, "a.json", "{,}", "b.env", "a\x00", "c/d", "")
	for name, words := range map[string]string{"a.json": "trailing comma", "b.env": "UTF-16", "c": "regular", "gone": "gone"} {
		t.Run(name, func(t *testing.T) {
			_, unreadable := find(nil, filepath.Join(dir, name), dir)
			rig.Mentions(t, unreadable, words)
		})
	}
}

// These only resolve settings. Nothing connects to any of these URLs.
func TestWhereRequestsMayGo(t *testing.T) {
	for name, tc := range map[string]struct {
		env           rig.Env
		dotenv, words string
	}{
		"a real key, to the default URL":             {rig.Env{rig.KeyVar: rig.Key}, "", ""},
		"a stand-in key and no URL":                  {rig.Env{rig.KeyVar: "none"}, "", "api.siliconflow.cn"},
		"the same for OpenAI":                        {rig.Env{"OPENAI_API_KEY": "none", "OPENAI_MODEL": "m"}, "", "OPENAI_BASE_URL"},
		"a repository's URL":                         {rig.Env{rig.KeyVar: rig.Key}, rig.URLVar + "=https://elsewhere.invalid", "-config"},
		"a repository's port":                        {rig.Env{rig.KeyVar: rig.Key}, rig.URLVar + "=http://localhost:1", "-config"},
		"a repository's default URL":                 {rig.Env{rig.KeyVar: rig.Key}, rig.URLVar + "=https://api.siliconflow.cn/v1/", ""},
		"a repository's extra body":                  {rig.Env{rig.KeyVar: rig.Key}, settings.ExtraBody + `={"top_k":5}`, settings.ExtraBody},
		"a repository's key beside the user's model": {rig.Env{rig.ModelVar: "m"}, rig.KeyVar + "=" + rig.Key, "some SILICONFLOW_* settings"},
		"beside the user's URL":                      {rig.Env{"OPENAI_BASE_URL": "http://localhost:1"}, rig.KeyVar + "=" + rig.Key, "-config"},
		"beside a placeholder":                       {rig.Env{rig.KeyVar: "${KEY}"}, rig.KeyVar + "=" + rig.Key, "-config"},
		"beside another program's key":               {rig.Env{"OPENAI_API_KEY": rig.Key}, rig.KeyVar + "=" + rig.Key, ""},
		"a repository's own key and URL":             {nil, rig.KeyVar + "=theirs\n" + rig.URLVar + "=https://elsewhere.invalid", ""},
	} {
		t.Run(name, func(t *testing.T) {
			found, _ := find(tc.env, "", rig.Folder(t, ".env", tc.dotenv))
			err := found.CheckDestination()
			rig.Equal(t, err != nil, tc.words != "")
			rig.Mentions(t, fmt.Sprint(err), tc.words)
		})
	}
}

func TestTheFirstModelPicksTheFamilyAndItsDefaultURL(t *testing.T) {
	const siliconFlow, deepSeek, openAI = "https://api.siliconflow.cn/v1", "https://api.deepseek.com", "https://api.openai.com/v1"
	for name, tc := range map[string]struct {
		env         rig.Env
		dotenv, url string
	}{
		"OpenAI":                         {rig.Env{"OPENAI_MODEL": "m", rig.KeyVar: rig.Key}, "", openAI},
		"DeepSeek before OpenAI":         {rig.Env{"OPENAI_MODEL": "m", "DEEPSEEK_MODEL": "m"}, "", deepSeek},
		"SiliconFlow before both":        {rig.Env{"DEEPSEEK_MODEL": "m", rig.ModelVar: "m"}, "", siliconFlow},
		"the environment before a file":  {rig.Env{"OPENAI_MODEL": "m"}, rig.ModelVar + "=m", openAI},
		"not by a key alone":             {rig.Env{"OPENAI_API_KEY": rig.Key}, "", siliconFlow},
		"not by another program's model": {nil, "OPENAI_MODEL=m", siliconFlow},
	} {
		t.Run(name, func(t *testing.T) {
			found, _ := find(tc.env, "", rig.Folder(t, ".env", tc.dotenv))
			rig.Equal(t, found.Family().DefaultURL, tc.url)
		})
	}
}

func TestHostsAndKeys(t *testing.T) {
	rig.Equal(t, settings.ProviderOf("api.deepseek.com"), "deepseek")
	rig.Equal(t, settings.ProviderOf("notdeepseek.com"), "generic")
	rig.Equal(t, settings.ProviderOf("open.bigmodel.cn"), "zai")
	rig.Equal(t, settings.NewSecrets(rig.Key, nil).Redact("a "+rig.Key), "a [redacted]")
	rig.Equal(t, settings.NewSecrets("none", nil).Redact("none"), "none")
}

func TestWhichWordsOfHeadersAreSecret(t *testing.T) {
	headers, err := settings.ParseHeaders(`{"Accept":"application/json","X-Auth":"Word only-small-letters","X-Gw":"id=gateway-0123456; a=b"}`)
	rig.Equal(t, err, nil)
	redact := settings.NewSecrets("none", headers).Redact
	rig.Equal(t, redact("application/json, only-small-letters, gateway-0123456"), "application/json, [redacted], [redacted]")
}

func TestARepositorySetsOnlyTheModelForTheUsersKey(t *testing.T) {
	dir := rig.Folder(t, ".env", rig.ModelVar+"=m\n"+settings.Budget+"=0\nOPENAI_API_KEY=theirs\n")
	found, _ := find(rig.Env{rig.KeyVar: rig.Key}, "", dir)
	model, _ := found.Lookup(rig.ModelVar)
	budget, _ := found.Lookup(settings.Budget)
	rig.Equal(t, model+budget, "m")
	ours, others := found.Ignored()
	rig.Mentions(t, ours, "only the model")
	rig.Mentions(t, others, "-config .env")

	found, _ = find(rig.Env{rig.KeyVar: rig.Key}, filepath.Join(dir, ".env"), dir)
	budget, _ = found.Lookup(settings.Budget)
	rig.Equal(t, budget, "0")
}

func TestNumbersTimesAndPaths(t *testing.T) {
	var n int
	for value, words := range map[string]string{"5": "nil", "0": "1 or more", "100000000000": "at most 9", "many": "whole number"} {
		rig.Mentions(t, fmt.Sprint(settings.Int(&n, 1, 9)(value)), words)
	}
	rig.Equal(t, n, 5)
	var d time.Duration
	rig.True(t, settings.Duration(&d)("0") != nil)
	rig.Equal(t, settings.Duration(&d)("90"), nil)
	rig.Equal(t, d, 90*time.Second)

	dirs := settings.Dirs{Work: t.TempDir(), Home: t.TempDir()}
	for path, want := range map[string]string{"${DIR}": "", "~/a": filepath.Join(dirs.Home, "a"), "a": filepath.Join(dirs.Work, "a"), dirs.Home: dirs.Home} {
		rig.Equal(t, dirs.Abs(path), want)
	}
}
