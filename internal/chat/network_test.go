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

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
)

func TestRealSockets(t *testing.T) {
	var connections atomic.Int32
	serve := func(start func(*httptest.Server)) *httptest.Server {
		server := httptest.NewUnstartedServer(&rig.Provider{Script: rig.Says("ok")})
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
	connect := func(url string) *rig.Direct {
		endpoint, _ := settings.Endpoint(url)
		return rig.Connect(t, nil, chat.Config{Endpoint: endpoint, Transport: chat.NewTransport(4)})
	}
	server := serve((*httptest.Server).Start)
	c := connect(server.URL)
	for range 20 {
		c.OK(chat.Request{})
	}
	rig.True(t, connections.Load() <= 2)

	connect(strings.Replace(server.URL, "http", "https", 1)).Fails(chat.Request{}, fault.NotHTTPS)
	connect(serve((*httptest.Server).StartTLS).URL).Fails(chat.Request{}, fault.BadCertificate)
	server.Close()
	got := connect(server.URL+"?token=hush").Fails(chat.Request{}, fault.Unreachable)
	rig.Lacks(t, got.Err.Text, "hush")
}
