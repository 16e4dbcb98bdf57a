package chat_test

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
)

func TestRealSockets(t *testing.T) {
	var connections atomic.Int32
	serve := func(start func(*httptest.Server)) *httptest.Server {
		server := httptest.NewUnstartedServer(&Provider{Script: Says("ok")})
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		start(server)
		t.Cleanup(server.Close)
		return server
	}
	server := serve((*httptest.Server).Start)
	c := OnSockets(server.URL).Start(t)
	for range 20 {
		c.OK(nil)
	}
	Equal(t, connections.Load() <= 2, true)

	OnSockets(strings.Replace(server.URL, "http", "https", 1)).Start(t).Fails(nil, "network/report", "http://")
	OnSockets(serve((*httptest.Server).StartTLS).URL).Start(t).Fails(nil, "network/report", "SSL_CERT_FILE")
	server.Close()
	got := OnSockets(server.URL+"?token=hush").Start(t).Fails(nil, "network/retry", "cannot be reached", settings.BaseURL)
	Lacks(t, got.Text, "hush")
}
