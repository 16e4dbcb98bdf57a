package main

// The limit on requests open at the provider.

import (
	"context"
	"sync"
	"time"
)

// A gate admits so many requests at once. A place is held for one HTTP attempt
// and never across a wait, so calls that nest cannot deadlock.
type gate struct {
	places chan struct{}

	mu          sync.Mutex
	open        map[*time.Time]bool // When each open request began.
	lastSuccess time.Time
}

func newGate(width int) *gate {
	return &gate{places: make(chan struct{}, width), open: map[*time.Time]bool{}}
}

// enter waits for a place, unless ctx ends first.
func (g *gate) enter(ctx context.Context) (leave func(succeeded bool), admitted bool) {
	select {
	case g.places <- struct{}{}:
	case <-ctx.Done():
		return nil, false
	}
	began := time.Now()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open[&began] = true
	return func(succeeded bool) {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.open, &began)
		if succeeded {
			g.lastSuccess = time.Now()
		}
		<-g.places
	}, true
}

// movingSince reports whether the provider is serving other requests: one has
// succeeded since t, or has been open all that while and not been turned away.
func (g *gate) movingSince(t time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for began := range g.open {
		if !began.After(t) {
			return true
		}
	}
	return g.lastSuccess.After(t)
}
