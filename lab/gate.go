package main

// What one request learns for all the others: when to wait, and when to stop.

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const maxPause = 2 * time.Minute

type gate struct {
	mu     sync.Mutex
	until  time.Time
	reason error // Why more requests would be in vain.
}

// pause holds back every request for as long as a provider has asked.
func (g *gate) pause(wait time.Duration) {
	if wait > maxPause {
		g.close(fmt.Errorf("the provider asks for a wait of %v", wait))
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if until := time.Now().Add(wait); until.After(g.until) {
		g.until = until
	}
}

func (g *gate) wait(ctx context.Context) error {
	g.mu.Lock()
	wait := time.Until(g.until)
	g.mu.Unlock()
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// close tells a comparison to start no more attempts. A conversation goes on, as a person is there to decide.
func (g *gate) close(reason error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reason == nil {
		g.reason = reason
	}
}

func (g *gate) closed() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.reason
}
