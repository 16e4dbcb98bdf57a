package main

// A family of tasks in steps. The first gives a stock and a rate, each later one
// changes the stock, and the last needs the rate, which no step between mentions.

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A story has the words of a chain. Each is a format for one number, but the last.
type story struct{ stock, rate, gain, loss, count, total string }

var stories = []story{
	{"A shop has %d mugs.", "Each mug sells for %d dollars.", "A delivery brings %d more mugs.", "%d mugs break.",
		"How many mugs does the shop have now?", "How many dollars are all of the shop's mugs now worth?"},
	{"A warehouse holds %d crates.", "A crate weighs %d kilograms.", "A lorry brings %d more crates.", "%d crates are shipped out.",
		"How many crates does it hold now?", "How many kilograms do all the crates in the warehouse now weigh?"},
	{"A club has %d members.", "The yearly fee is %d euros a member.", "%d people join.", "%d members leave.",
		"How many members does the club have now?", "How many euros will the present members pay in fees for one year?"},
	{"A queue has %d jobs.", "Every job takes %d seconds.", "%d jobs are added.", "%d jobs are cancelled.",
		"How many jobs are in the queue now?", "For how many seconds will the jobs now in the queue run, one after another?"},
	{"A farm keeps %d goats.", "A goat drinks %d litres of water a day.", "The farmer buys %d goats.", "The farmer sells %d goats.",
		"How many goats does the farm keep now?", "How many litres of water do the farm's goats now drink in a day?"},
	{"A server stores %d backups.", "One backup takes up %d gigabytes.", "%d new backups are made.", "%d backups are deleted.",
		"How many backups does it store now?", "How many gigabytes do the stored backups now take up?"},
}

// generateChains makes tasks of so many steps, but no fewer than the two that give the rate and use it.
func generateChains(n, length uint, seed uint64) (tasks []task) {
	for i := range n {
		rng := rand.New(rand.NewPCG(seed, uint64(i)<<32|uint64(length)))
		s := stories[int(i)%len(stories)]
		stock := 40 + rng.IntN(160)
		rate := 3 + rng.IntN(15)
		change := func() string {
			by := 2 + rng.IntN(30)
			if stock > 60 && rng.IntN(2) == 0 {
				stock -= by
				return fmt.Sprintf(s.loss, by) + " " + s.count
			}
			stock += by
			return fmt.Sprintf(s.gain, by) + " " + s.count
		}
		opening := fmt.Sprintf(s.stock+" "+s.rate+" ", stock, rate)
		steps := []string{opening + change()}
		for len(steps) < int(length)-1 {
			steps = append(steps, change())
		}
		steps = append(steps, s.total)
		question := strings.ReplaceAll(strings.Join(steps, " "), " "+s.count, "")
		tasks = append(tasks, task{Question: question, Answer: fmt.Sprint(stock * rate), Steps: steps, Length: len(steps)})
	}
	return tasks
}
