package csv

import (
	"encoding/csv"
	"math/rand/v2"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/rig"
)

func TestValidCSVIsWhatEncodingCSVAccepts(t *testing.T) {
	parts := []string{"a", "é", " ", ",", ",", ",", `"`, `""`, `"a"`, `"a,` + "\n" + `b"`, "\n", "\n", "\r\n", "\r", "a,b\n"}
	rng := rand.New(rand.NewPCG(1, 2))
	valid := 0
	for range 100_000 {
		text := ""
		for range rng.IntN(10) {
			text += parts[rng.IntN(len(parts))]
		}
		rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		want := err == nil && len(rows) > 0 && len(rows[0]) > 1
		if got := isEvenCSV(text, ","); got != want {
			t.Fatalf("%q: got %v, want %v", text, got, want)
		}
		if want {
			valid++
		}
	}
	if valid < 5_000 {
		t.Errorf("only %d texts were valid, too few to show anything", valid)
	}
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for text, want := range map[string]string{" @a": "' @a", "-1+2": "'-1+2", "-inf": "'-inf", "-1.5": "-1.5", "-1,234.56": "-1,234.56", "-3,20 €": "-3,20 €", "-$5": "-$5", "=5": "'=5", "-E1": "'-E1", "a=b": "a=b", "": ""} {
		t.Run(text, func(t *testing.T) {
			rig.Equal(t, EscapeFormula(text), want)
		})
	}
}
