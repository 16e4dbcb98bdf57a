package main

// Progress notifications. A tool records where it stands as often as it likes,
// and the client is told at a steady pace.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	progressTick      = 125 * time.Millisecond // News goes out no faster than this.
	progressHeartbeat = 3 * time.Second        // Even without news, for clients that time out on silence.
)

// progress is where one call stands.
type progress struct {
	mu         sync.Mutex
	stage      string // Such as "round 3 of 8".
	characters int
}

type progressParams struct {
	Token    json.RawMessage `json:"progressToken"`
	Progress int             `json:"progress"` // Must rise, so it counts the notifications.
	Message  string          `json:"message"`
}

func (p *progress) setStage(stage string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stage = stage
}

func (p *progress) addText(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.characters += utf8.RuneCountInString(text)
}

func (p *progress) message() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.characters == 0 {
		return cmp.Or(p.stage, "waiting")
	}
	return fmt.Sprintf("%s, %d characters", cmp.Or(p.stage, "answering"), p.characters)
}

// publish calls send until stop is called, and never once stop has returned.
func (p *progress) publish(token json.RawMessage, send func(progressParams)) (stop func()) {
	quit := make(chan struct{})
	go func() {
		last, sentAt := progressParams{Token: token}, time.Now()
		for {
			select {
			case <-quit:
				return
			case now := <-time.After(progressTick):
				if message := p.message(); message != last.Message || now.Sub(sentAt) >= progressHeartbeat {
					last.Progress, last.Message, sentAt = last.Progress+1, message, now
					send(last)
				}
			}
		}
	}()
	return func() { quit <- struct{}{} }
}
