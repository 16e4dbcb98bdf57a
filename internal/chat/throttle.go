package chat

// Finding the provider's limit, which may be on requests at once, a second or a
// minute. A 429 does not say which, so the throttle keeps two guesses:
//
//   - a width: as many as were open at the last 429 may be open again;
//   - a gap: beyond that width, requests go out one by one, this far apart.
//
// Each 429 in a row doubles the pause before the next try. Each request that
// passes shortens the gap, slowly at first and then quickly, until the throttle is off.

import (
	"math"
	"time"
)

const (
	firstPause = 125 * time.Millisecond
	maxPause   = 8 * time.Second
	// While nothing gets through, each request has only three attempts. That
	// bounds the load already, and longer pauses would only delay the bad news.
	maxBlockedPause = time.Second
	initialRecovery = 0.997 // Multiplies the first gap after a 429.
	recoveryFactor  = 1.5   // Each later gap shrinks this many times as fast.
	minGap          = 10 * time.Millisecond
	forgetAfter     = 2 * time.Minute // Without a 429.
)

// A throttle slows requests down after a 429.
type throttle struct {
	on        bool
	refusedAt time.Time
	notBefore time.Time // The provider asked for no request before this.
	width     int

	next         time.Time     // When the next request beyond the width may go.
	gap          time.Duration // Between them, while they pass.
	sinceRefusal int           // Requests sent since the last 429.
	pause        time.Duration // After the last 429, if none has passed since.
}

// An admission says when and why a request was let out.
type admission struct {
	at          time.Time
	withinWidth bool
}

// admit lets a request out, or says how long to wait before asking again.
func (t *throttle) admit(open int) (a admission, wait time.Duration) {
	now := time.Now()
	a = admission{at: now}
	switch {
	case now.Before(t.notBefore):
		return a, t.notBefore.Sub(now)
	case !t.on || now.Sub(t.refusedAt) > forgetAfter:
		*t = throttle{}
		return a, 0
	case open < t.width:
		a.withinWidth = true
		return a, 0
	case now.Before(t.next):
		return a, t.next.Sub(now)
	}
	if t.sinceRefusal > 0 { // So the one before has passed.
		t.pause = 0
		t.gap = time.Duration(float64(t.gap) * math.Pow(initialRecovery, math.Pow(recoveryFactor, float64(t.sinceRefusal-1))))
		t.on = t.gap >= minGap
	}
	t.sinceRefusal++
	t.next = now.Add(t.gap)
	return a, 0
}

// refused records a 429 that arrived while open other requests were running.
func (t *throttle) refused(a admission, open int, retryAfter time.Duration, providerServing bool) {
	now := time.Now()
	if until := now.Add(retryAfter); until.After(t.notBefore) {
		t.notBefore = until
	}
	t.width = open
	if a.withinWidth || retryAfter > 0 {
		t.width = 0 // It was refused in a place that was free, or told when to return: the limit is on the rate.
	}
	if a.withinWidth {
		return
	}
	if t.on && !a.at.After(t.refusedAt) {
		return // It was already out when the last 429 came, so it tells us nothing new.
	}
	if t.pause == 0 {
		t.gap = t.gap*11/10 + firstPause
	}
	t.pause = min(max(2*t.pause, firstPause, t.gap/8), maxPause)
	if !providerServing {
		t.pause = min(t.pause, maxBlockedPause)
	}
	t.on = true
	t.refusedAt = now
	t.sinceRefusal = 0
	t.next = now.Add(t.pause)
}
