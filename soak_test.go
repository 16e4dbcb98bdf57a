package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"
)

var soakCalls = flag.Int("soak", 1000, "the number of calls that TestSoak makes")

type footprint struct{ goroutines, files, heapKiB int }

func measureFootprint() footprint {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	files, _ := os.ReadDir("/dev/fd") // Where there is none, no files are counted.
	return footprint{runtime.NumGoroutine(), len(files), int(m.HeapAlloc >> 10)}
}

// TestSoak makes calls over real sockets, 32 at a time. A tenth of them are
// cancelled, reset, stalled or refused. The server runs on throughout, and is
// measured while idle, before and after.
func TestSoak(t *testing.T) {
	fates := []string{"cancelled", "reset", "stalled", "refused"}
	fateOf := func(id int) string {
		if n := rand.New(rand.NewPCG(uint64(id), 4)).IntN(10 * len(fates)); n < len(fates) {
			return fates[n]
		}
		return "answered"
	}
	var c *client
	var stdin sync.Mutex
	places := make(chan struct{}, 32)
	provider := httptest.NewUnstartedServer(&fakeProvider{forget: true, script: func(x *exchange) {
		id := x.body.Seed
		if fateOf(id) == "refused" {
			refuses(403, "no")(x)
			return
		}
		x.say(fmt.Sprint(id))
		switch fateOf(id) {
		case "cancelled":
			stdin.Lock()
			c.cancel(id)
			stdin.Unlock()
			x.hang()
			<-places
		case "reset":
			x.reset()
		case "stalled":
			x.hang()
		default:
			x.end("stop")
		}
	}})
	provider.Config.ErrorLog = log.New(io.Discard, "", 0)
	provider.Start()
	defer provider.Close()
	var transport *http.Transport
	c = setup{stderr: io.Discard, transport: &transport, sockets: true,
		env: env{baseURLSetting: provider.URL, idleTimeoutSetting: "1s", "THINKING_AGENT_CONCURRENCY": "32"}}.start(t)

	want := map[string]string{"answered": "/", "reset": "network/retry", "stalled": "network/retry", "refused": "api/report"}
	replied, tally := make([]bool, *soakCalls), map[string]int{}
	for id := range replied {
		tally[fateOf(id)]++
	}
	c.send("ping", nil)
	c.next()
	before := measureFootprint()

	go func() {
		for id := range replied {
			places <- struct{}{}
			stdin.Lock()
			c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"chat_agent","arguments":{"input_text":"x","seed":%[1]d},"_meta":{"progressToken":%[1]d}}}`, id))
			stdin.Unlock()
		}
	}()
	for range len(replied) - tally["cancelled"] {
		got := c.outcome()
		fate := fateOf(got.call)
		if replied[got.call] || got.Type+"/"+got.Action != want[fate] || fate != "refused" && got.Content != fmt.Sprint(got.call) {
			t.Fatalf("call %d, %s, replied before: %v; now %s", got.call, fate, replied[got.call], got.text)
		}
		replied[got.call], c.progress = true, nil
		<-places
	}
	for range cap(places) { // Waits for the last of the cancelled.
		places <- struct{}{}
	}

	var after footprint
	settled := func() bool {
		transport.CloseIdleConnections()
		after = measureFootprint()
		return after.goroutines <= before.goroutines && after.files <= before.files && after.heapKiB <= before.heapKiB+2048
	}
	for tries := 0; !settled(); tries++ {
		if time.Sleep(50 * time.Millisecond); tries == 200 {
			t.Fatalf("began at %+v, ended at %+v", before, after)
		}
	}
	equal(t, len(c.lines), 0)
	t.Logf("%v; began at %+v, ended at %+v", tally, before, after)
}
