package secret_test

import (
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/rig"
)

// The credentials here are made up, and are put together so that this file holds none.
func TestWhatIsACredential(t *testing.T) {
	body := strings.Repeat("A1b2", 25)
	begin, end := "-----BEGIN "+"EC PRIVATE KEY-----", "-----END "+"EC PRIVATE KEY-----"
	for name, tc := range map[string]struct{ before, credential, after string }{
		"AWS":                        {"id=", "ASIA" + strings.ToUpper(body[:16]), ";"},
		"after an escape":            {`"a\n`, "sk-" + body, `"`},
		"in a URL":                   {"key%3D", "AIza" + body[:35], "&"},
		"a key with headers":         {"", begin + "\nProc-Type: 4,ENCRYPTED\n\nQUJD\n" + end, "\n"},
		"not AWS's example":          {"AKIA" + "IOSFODNN7EXAMPLE", "", ""},
		"not inside a word":          {"task-" + body, "", ""},
		"not a long name":            {"sk-" + strings.Repeat("fading-", 6), "", ""},
		"not a title without an end": {`if line == "` + begin + `" {`, "", ""},
		"not a public key":           {strings.ReplaceAll(begin+"\nQUJD\n"+end, "PRIVATE", "PUBLIC"), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			text := tc.before + tc.credential + tc.after
			found := ""
			for _, s := range secret.Find([]byte(text), "") {
				found += text[s.Start:s.End]
			}
			rig.Equal(t, found, tc.credential)
		})
	}
}
