package classify_test

import (
	"fmt"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

// swayed gives no probabilities. It is right about a record that comes alone, and in company
// it is wrong about entry 7 if the labels are in their usual order.
func swayed(x *rig.Exchange) {
	reply := ""
	for _, line := range worktest.Shown(x) {
		label := worktest.Kind(line.Text)
		if strings.HasPrefix(line.Text, "entry 7 ") && len(worktest.Shown(x)) > 1 && strings.Contains(x.Prompt(), `["sharp","soft"]`) {
			label = "sharp"
		}
		reply += fmt.Sprintf("%d: %s\n", line.N, label)
	}
	x.Answer(reply)
}

func TestADoubtfulLabelGetsASecondLook(t *testing.T) {
	b := maptest.New(t, func(x *rig.Exchange) {
		worktest.Doubter(func(text string) (string, float64) {
			if len(worktest.Shown(x)) > 1 && strings.HasPrefix(text, "entry 7 ") {
				return "sharp", 0.4
			}
			return worktest.Kind(text), 0.95
		})(x)
	}, "f", worktest.Haystack(50, 25))
	got := b.OK(maptest.Counting)
	rig.Equal(t, got.Counts["sharp"], 2)
	rig.Equal(t, got.Unsure, nil)
	rig.Equal(t, len(b.Requests()), 11)
}

func TestWithoutProbabilitiesASecondPassFindsTheDoubtful(t *testing.T) {
	b := maptest.New(t, swayed, "f", worktest.Haystack(50, 25))
	got := b.OK(mapper.Spec{Labels: worktest.Kinds, Returns: "table"})
	rig.Equal(t, got.Counts["sharp"], 2)
	rig.Equal(t, got.Unsure, []string{"f:7: soft, 50%: entry 7 is only hay, and more hay"})
	rig.Equal(t, strings.Count(got.Text, ",90,"), 49)
	rig.Mentions(t, got.Notes, "asked about twice")

	neighbours := map[[2]string]int{}
	for _, x := range b.Requests() {
		for _, a := range worktest.Shown(x) {
			for _, b := range worktest.Shown(x) {
				neighbours[[2]string{a.Text, b.Text}]++
			}
		}
	}
	for pair, times := range neighbours {
		rig.True(t, pair[0] == pair[1] || times == 1, pair)
	}

	before := len(b.Requests())
	rig.Equal(t, b.OK(mapper.Spec{Labels: worktest.Kinds, Review: maptest.NoReview}).Counts["sharp"], 3)
	rig.Equal(t, len(b.Requests())-before, 10)
}

// An undisturbed map has 10 requests in the first pass, 10 in the second and one second look.
func TestAMapThatStopsInAnyPassRepeatsNothing(t *testing.T) {
	want := maptest.New(t, swayed, "f", worktest.Haystack(50, 25)).OK(maptest.Counting)
	for stopAt := range 21 {
		rig.Bubble(t, fmt.Sprint("after ", stopAt), func(t *testing.T) {
			b := maptest.New(t, maptest.Unless(func(x *rig.Exchange) bool { return x.N == stopAt }, rig.Refuses(402, "no credit"), maptest.Slowly(swayed)), "f", worktest.Haystack(50, 25)).Narrow()
			b.Journal = &maptest.Store{}
			rig.WantError(t, b.Run(maptest.Counting).Err, fault.NoCredit)
			got := b.OK(maptest.Counting)
			rig.Equal(t, got.Counts, want.Counts)
			rig.Equal(t, got.Unsure, want.Unsure)
			rig.True(t, len(b.Requests()) <= 21+2, len(b.Requests())) // The one that failed, and one in flight.
		})
	}
}

func TestEqualRecordsArePaidForOnce(t *testing.T) {
	table := "id,what\n"
	for n := range 1000 {
		table += fmt.Sprintf("%d,%s\n", n, []string{"hay", "a needle", "straw", "hay"}[n%4])
	}
	b := maptest.New(t, worktest.Worker(worktest.Labeller), "t.csv", table)
	got := b.OK(mapper.Spec{Labels: worktest.Kinds, Records: records.Options{Columns: []string{"what"}}})
	rig.Equal(t, got.Counts, map[string]int{"sharp": 250, "soft": 750})
	rig.Equal(t, len(b.Requests()), 1)
	rig.Equal(t, len(worktest.Shown(b.Last())), 3)
}

func TestWhichValuesARecordHolds(t *testing.T) {
	for _, tc := range []struct {
		record, value string
		held          bool
	}{
		{"Bill for $1,200.00", "1200", true},
		{"Rechnung über 1.200,50 €", "1200.5", true},
		{"Bill for $1,234.50", "234.50", false},
		{"Bill for $1,234.50", "1", false},
		{"order 12345678901234567891", "12345678901234567892", false},
		{"From  ANN Lee.", "ann lee", true},
		{"From Joanna", "Ann", false},
		{"请送到北京市朝阳区", "北京", true},
		{`{"name":"Ren\u00e9 \"R\""}`, `René "R"`, true},
		{"zip 02138", "2138", false},
		{"only 0.50", "0.5", true},
		{"at 7pm", "19:00", false},
		{"anything", "", true},
	} {
		t.Run(tc.record, func(t *testing.T) {
			reply := string(wire.Encode(rig.Args{"1": rig.Args{"v": tc.value}}))
			got := maptest.New(t, rig.Says(reply), "f", tc.record).OK(mapper.Spec{Fields: []string{"v"}})
			rig.Equal(t, got.Notes == nil, tc.held, tc.record)
		})
	}
}

func TestAFieldThatWasComposedGetsOneNote(t *testing.T) {
	const reply = `{"1":{"gist":"x","n":"1"},"2":{"gist":"x","n":"9"},"3":{"gist":"x","n":"3"}}`
	got := maptest.New(t, rig.Says(reply), "t.csv", "id,n\na,1\nb,2\nc,3\n").OK(mapper.Spec{Fields: []string{"gist", "n"}, Review: 1})
	rig.Equal(t, got.Unsure, []string{"t.csv:3: n “9” not in: b,2"})
	rig.Mentions(t, got.Notes, "values of gist could not be checked: 3 of 3")
}

func TestALabelThatTheSecondPassDidNotConfirmIsDoubtful(t *testing.T) {
	mute := func(x *rig.Exchange) {
		reply := worktest.Labeller(x)
		if x.N > 0 {
			reply = strings.ReplaceAll(reply, "sharp", "?")
		}
		x.Answer(reply)
	}
	got := maptest.New(t, mute, "f", "hay\nneedle\n").OK(mapper.Spec{Labels: worktest.Kinds, Returns: "table"})
	rig.Equal(t, got.Text, "text,label,confidence,source\nhay,soft,90,f:1\nneedle,sharp,50,f:2\n")
}

func TestADoubtfulLabelIsAskedAboutAlone(t *testing.T) {
	b := maptest.New(t, worktest.Doubter(func(string) (string, float64) { return "soft", 0.5 }), "f", "a\nb\nc\n")
	b.OK(maptest.Counting)
	var sizes []int
	for _, x := range b.Requests() {
		sizes = append(sizes, len(worktest.Shown(x)))
	}
	rig.Equal(t, sizes, []int{3, 1, 1, 1})
}

func TestASecondPassThatCannotBeReadStopsEarly(t *testing.T) {
	isSecondPass := func(x *rig.Exchange) bool { return strings.Contains(x.Prompt(), `["soft","sharp"]`) }
	b := maptest.New(t, maptest.Unless(isSecondPass, rig.Says("Sorry."), swayed), "f", worktest.Haystack(1000, 25))
	b.Journal = &maptest.Store{}
	got := b.Run(maptest.Counting)
	rig.WantError(t, got.Err, cause.Unreadable, "Sorry")
	rig.Mentions(t, got.Notes, "review: 0")
	paid := len(b.Requests())
	rig.True(t, paid <= 200+50+16, paid)
	rig.Equal(t, b.OK(mapper.Spec{Labels: worktest.Kinds, Review: maptest.NoReview}).Counts, got.Counts)
	rig.Equal(t, len(b.Requests()), paid)
}

// A sample of 50 takes 10 requests in each of two passes.
func TestAResumedSampleEstimatesWhatAWholeOneDoes(t *testing.T) {
	spec := mapper.Spec{Labels: worktest.Kinds, Records: records.Options{Sample: 50}}
	for _, stopAt := range []int{1, 9, 10, 19} {
		honest := func(x *rig.Exchange) { rig.Counted(worktest.Labeller(x), "stop", 90, 10)(x) }
		rig.Bubble(t, fmt.Sprint("after ", stopAt), func(t *testing.T) {
			fails := func(x *rig.Exchange) bool { return x.N == stopAt }
			b := maptest.New(t, maptest.Unless(fails, rig.Refuses(402, "no credit"), maptest.Slowly(honest)), "f", worktest.Haystack(5000, 4)).Narrow()
			b.Journal = &maptest.Store{}
			rig.WantError(t, b.Run(spec).Err, fault.NoCredit)
			rig.Mentions(t, b.OK(spec).Notes, "about 200000 tokens")
		})
	}
}

func TestAWordForNothingHidesNoInventedValue(t *testing.T) {
	const reply = `{"1":{"n":"N/A"},"2":{"n":"N/A"},"3":{"n":"N/A"},"4":{"n":"9"},"5":{"n":"1"},"6":{"n":"2"}}`
	got := maptest.New(t, rig.Says(reply), "f", "a\nb\nc\nd\ne 1\nf 2\n").OK(mapper.Spec{Fields: []string{"n"}, PerRequest: 6, Review: 1})
	rig.Equal(t, got.Unsure, []string{"f:4: n “9” not in: d"})
}
