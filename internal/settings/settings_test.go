package settings_test

import (
	"path/filepath"
	"testing"

	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
)

func find(env Env, configFile, workDir string) (settings.Sources, []string) {
	return settings.Find(func(name string) string { return env[name] }, configFile, workDir, "no such folder")
}

func TestAValueAsPeopleWriteIt(t *testing.T) {
	for _, text := range []string{
		BOM + "export siliconflow_model = m#1 # note\r\n", `SILICONFLOW_MODEL="m#1" # note`, "SILICONFLOW_MODEL: “m#1”",
		"A=\"open\nSILICONFLOW_MODEL=m#1", "SILICONFLOW_MODEL=m#1\nHELP=\"a \\\" b\nSILICONFLOW_MODEL=no\n\"\n", `{"Model":" m#1 "}`,
	} {
		found, _ := find(Env{settings.Model: "${MODEL}"}, "", Folder(t, ".env", text))
		value, _ := found.LookUp(settings.Model)
		Equal(t, []string{text, value}, []string{text, "m#1"})
	}
}

func TestAFileThatCannotBeReadIsNamed(t *testing.T) {
	dir := Folder(t, "a.json", "{,}", "b.env", "a\x00", "c/d", "")
	for name, words := range map[string]string{"a.json": "trailing comma", "b.env": "UTF-16", "c": "regular", "gone": "gone"} {
		_, unreadable := find(nil, filepath.Join(dir, name), dir)
		Mentions(t, unreadable, words)
	}
}

func TestARepositoryCannotChooseWhereTheKeyGoes(t *testing.T) {
	for url, allowed := range map[string]bool{
		"https://elsewhere.invalid": false, "http://localhost:1": true, "http://[::1]:1": true, settings.DefaultBaseURL + "/": true,
	} {
		dir := Folder(t, ".env", settings.BaseURL+"="+url+"\n"+settings.Key+"=theirs")
		found, _ := find(Env{settings.Key: Key}, "", dir)
		Equal(t, found.CheckKeyRoute() == nil, allowed)
		found, _ = find(nil, "", dir)
		Equal(t, found.CheckKeyRoute(), nil)
	}
}

func TestHostsAndKeys(t *testing.T) {
	Equal(t, []string{settings.ProviderOf("api.deepseek.com"), settings.ProviderOf("notdeepseek.com")}, []string{"deepseek", "generic"})
	Equal(t, settings.Redact("a "+Key, Key)+settings.Redact(" none", "none"), "a [redacted] none")
}
