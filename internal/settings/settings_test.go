package settings_test

import (
	"fmt"
	"path/filepath"
	"testing"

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
		"a real key, to the default URL": {rig.Env{rig.KeyVar: rig.Key}, "", ""},
		"a stand-in key and no URL":      {rig.Env{rig.KeyVar: "none"}, "", "api.siliconflow.cn"},
		"the same for OpenAI":            {rig.Env{"OPENAI_API_KEY": "none", "OPENAI_MODEL": "m"}, "", "OPENAI_BASE_URL"},
		"a repository's URL":             {rig.Env{rig.KeyVar: rig.Key}, rig.URLVar + "=https://elsewhere.invalid", "-config"},
		"a repository's port":            {rig.Env{rig.KeyVar: rig.Key}, rig.URLVar + "=http://localhost:1", "-config"},
		"a repository's default URL":     {rig.Env{rig.KeyVar: rig.Key}, rig.URLVar + "=https://api.siliconflow.cn/v1/", ""},
		"a repository's extra body":      {rig.Env{rig.KeyVar: rig.Key}, settings.ExtraBody + `={"top_k":5}`, settings.ExtraBody},
		"a repository's own key and URL": {nil, rig.KeyVar + "=theirs\n" + rig.URLVar + "=https://elsewhere.invalid", ""},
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
	rig.Equal(t, settings.Redact("a "+rig.Key, rig.Key)+settings.Redact(" none", "none"), "a [redacted] none")
}
