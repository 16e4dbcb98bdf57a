// Counter stands in for a model, so that docs/learn-mcp.md can be followed without one.
// It answers any chat completion by counting to the last number in the prompt, one number a second.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8089", "The `ADDRESS` to listen on.")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatalf("%v: give another address with -listen", err)
	}
	fmt.Printf("Counting at http://%s/v1\n", listener.Addr())
	log.Fatal(http.Serve(listener, http.HandlerFunc(count)))
}

// count streams its answer as an OpenAI-compatible API does: in events, each with a little more of the text.
func count(w http.ResponseWriter, r *http.Request) {
	var request struct{ Messages []struct{ Content string } }
	err := json.NewDecoder(r.Body).Decode(&request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	last := 3
	for _, number := range regexp.MustCompile(`\d+`).FindAllString(fmt.Sprint(request.Messages), -1) {
		last, _ = strconv.Atoi(number)
	}

	w.Header().Set("Content-Type", "text/event-stream")
	for n := 1; n <= last; n++ {
		select {
		case <-r.Context().Done():
			fmt.Printf("The server hung up before %d.\n", n)
			return
		case <-time.After(time.Second):
		}
		fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"%d "}}]}`+"\n\n", n)
		http.NewResponseController(w).Flush()
	}
	fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
}
