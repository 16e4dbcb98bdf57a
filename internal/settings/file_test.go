package settings

import (
	"strings"
	"testing"
)

// No other line changes one of ours, and a quoted value comes back as it went in.
func FuzzDotenv(f *testing.F) {
	f.Add("OTHER=\"open\n\xff=:\nexport", `a "b" \ c#d`)
	f.Add("SILICONFLOW_MODEL=old", `["\n\n", " #"]`)
	f.Add("", `{"stop":"#"}`)
	f.Fuzz(func(t *testing.T, noise, value string) {
		if value == "" || strings.ContainsAny(value, "\r\n") {
			t.Skip()
		}
		quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
		if got := parseDotenv(noise + "\nSILICONFLOW_MODEL=" + quoted + " # note")["SILICONFLOW_MODEL"]; got != value && !strings.ContainsAny(value, "'`") { // Those could close a long value.
			t.Errorf("got %q", got)
		}
	})
}
