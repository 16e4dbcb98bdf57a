package main

// A family of tasks with long input and an exact answer: counting the messages
// of one kind in a file. No word marks a kind, so grep cannot do it.

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

var (
	topics   = []string{"weather", "cooking", "travel", "money"}
	subjects = map[string][]string{
		"weather": {"will it rain here tomorrow afternoon", "how cold is it going to get overnight", "is a thunderstorm expected this evening",
			"when will the fog lift", "are we getting any snow this week", "how strong is the wind outside"},
		"cooking": {"how long should I boil an egg", "what can I use in place of butter in a cake", "how hot should the oven be for roast potatoes",
			"which herbs go well in tomato soup", "how do I stop rice from sticking to the pan", "how long must bread dough rise"},
		"travel": {"when is the next flight to Lisbon", "which train goes to the airport", "do I need a visa to visit Japan",
			"is there a hotel near the ferry port", "how heavy may my suitcase be on the plane", "where do I renew my passport before the trip"},
		"money": {"how much is left in my bank account", "what interest do I pay on the loan", "when is my credit card bill due",
			"has my salary been paid in yet", "how much tax do I owe this year", "can I move some savings into my pension"},
	}
	senders  = []string{"Ann", "Bo", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana"}
	openings = []string{"Sorry to bother you again, but", "One quick question before I forget:", "Hello, I have been wondering all day,", "If you have a minute, please tell me,"}
	closings = []string{"Thanks a lot for your help.", "There is no hurry at all.", "I would be glad to know soon.", "Let me know when you can."}
)

// generateCounting makes tasks over files of so many messages, one a line.
func generateCounting(n, length uint, seed uint64) (tasks []task) {
	for i := range n {
		rng := rand.New(rand.NewPCG(seed, uint64(i)<<32|uint64(length)))
		pick := func(choices []string) string { return choices[rng.IntN(len(choices))] }
		wanted, count := pick(topics), 0
		var text strings.Builder
		for range length {
			topic := pick(topics)
			count += one(topic == wanted)
			fmt.Fprintf(&text, "%s: %s %s? %s\n", pick(senders), pick(openings), pick(subjects[topic]), pick(closings))
		}
		t := task{Answer: fmt.Sprint(count), Labels: topics, Count: wanted,
			Question: fmt.Sprintf("Each line of the file is one message, about one of these: %s. How many messages are about %s?", strings.Join(topics, ", "), wanted)}
		t.attach(fmt.Sprintf("messages-%d-%d.txt", length, i+1), text.String())
		tasks = append(tasks, t)
	}
	return tasks
}
