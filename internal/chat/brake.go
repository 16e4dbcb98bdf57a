package chat

// Finding the provider's limit, which may be on requests at once, a second or a
// minute. A 429 does not say which, so the brake keeps two guesses:
//
//   - a width: as many as were open at the last 429 may be open again;
//   - a gap: beyond that width, requests go out one by one, this far apart.
//
// Each 429 in a row doubles the pause before the next try. Each request that
// passes shortens the gap, slowly at first and then quickly, until the brake is off.

import (
	"math"
	"time"
)

const (
	firstPause = 125 * time.Millisecond
	maxPause   = 8 * time.Second
	// While nothing gets through, each request has only three attempts. That
	// bounds the load already, and longer pauses would only delay the bad news.
	maxVainPause = time.Second
	easing       = 0.997 // Shortens the first gap after a 429,
	haste        = 1.5   // and each later one so many times as strongly.
	minGap       = 10 * time.Millisecond
	forgetAfter  = 2 * time.Minute // Without a 429.
)

type brake struct {
	on        bool
	refusedAt time.Time
	hold      time.Time // The provider asked for no request before this.
	width     int

	next   time.Time     // When the next request beyond the width may go.
	gap    time.Duration // Between them, while they pass.
	streak int           // How many have gone since the last 429.
	pause  time.Duration // After the last 429, if none has passed since.
}

// A pass says when and why a request was let out.
type pass struct {
	at          time.Time
	withinWidth bool
}

// admit lets a request out, or says how long to wait before asking again.
func (b *brake) admit(open int) (p pass, wait time.Duration) {
	now := time.Now()
	p = pass{at: now}
	switch {
	case now.Before(b.hold):
		return p, b.hold.Sub(now)
	case !b.on || now.Sub(b.refusedAt) > forgetAfter:
		*b = brake{}
		return p, 0
	case open < b.width:
		p.withinWidth = true
		return p, 0
	case now.Before(b.next):
		return p, b.next.Sub(now)
	}
	if b.streak > 0 { // So the one before has passed.
		b.pause = 0
		b.gap = time.Duration(float64(b.gap) * math.Pow(easing, math.Pow(haste, float64(b.streak-1))))
		b.on = b.gap >= minGap
	}
	b.streak++
	b.next = now.Add(b.gap)
	return p, 0
}

// refused takes in a 429, which came while so many other requests were open.
func (b *brake) refused(p pass, open int, retryAfter time.Duration, moving bool) {
	now := time.Now()
	if until := now.Add(retryAfter); until.After(b.hold) {
		b.hold = until
	}
	b.width = open
	if p.withinWidth || retryAfter > 0 {
		b.width = 0 // It was refused in a place that was free, or told when to return: the limit is on the rate.
	}
	if p.withinWidth {
		return
	}
	if b.on && !p.at.After(b.refusedAt) {
		return // It was already out when the last 429 came, so this is no news.
	}
	if b.pause == 0 {
		b.gap = b.gap*11/10 + firstPause
	}
	b.pause = min(max(2*b.pause, firstPause, b.gap/8), maxPause)
	if !moving {
		b.pause = min(b.pause, maxVainPause)
	}
	b.on = true
	b.refusedAt = now
	b.streak = 0
	b.next = now.Add(b.pause)
}
