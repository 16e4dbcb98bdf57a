package trials

// What only a real process shows: signals, and the variables that Go itself reads.

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"thinking-agent-mcp/internal/rig"
)

func TestSIGTERMWithStderrClosed(t *testing.T) {
	asked := make(chan struct{})
	provider := httptest.NewServer(&rig.Provider{Script: func(x *rig.Exchange) { close(asked); x.Hang() }})
	defer provider.Close()
	cmd := program(t, provider.URL)
	var out rig.Buffer
	cmd.Stdout = &out
	stdin, _ := cmd.StdinPipe()
	stderr, _ := cmd.StderrPipe()
	rig.Equal(t, cmd.Start(), nil)
	stderr.Close()
	io.WriteString(stdin, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chat_agent","arguments":{"input_text":"x"}}}`+"\n")
	<-asked
	cmd.Process.Signal(syscall.SIGTERM)
	rig.Equal(t, cmd.Wait(), nil)
	rig.Mentions(t, out.String(), "shutting down")
}

// Go sends nothing for loopback through a proxy, so the provider has a name
// that exists nowhere but in the proxy.
func TestAProxyAndAPrivateCA(t *testing.T) {
	issue := func(cert, parent *x509.Certificate, signer ed25519.PrivateKey) ([]byte, ed25519.PrivateKey) {
		public, private, _ := ed25519.GenerateKey(nil)
		if cert.NotAfter = time.Now().Add(time.Hour); signer == nil {
			signer = private
		}
		der, err := x509.CreateCertificate(rand.Reader, cert, parent, public, signer)
		rig.Equal(t, err, nil)
		return der, private
	}
	ca := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	ca.Subject.CommonName = "private CA"
	caDER, caKey := issue(ca, ca, nil)
	leafDER, leafKey := issue(&x509.Certificate{DNSNames: []string{"provider.invalid"}}, ca, caKey)
	caFile := filepath.Join(rig.Folder(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: caDER}))), "ca.pem")

	provider := httptest.NewUnstartedServer(&rig.Provider{Script: func(x *rig.Exchange) { x.Answer(x.Request.Proto) }})
	provider.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leafDER}, PrivateKey: leafKey}}}
	provider.EnableHTTP2, provider.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	provider.StartTLS()
	defer provider.Close()

	var seen rig.Buffer
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(&seen, r.Method+" "+r.Host+" "+r.Header.Get("Proxy-Authorization"))
		upstream, _ := net.Dial("tcp", provider.Listener.Addr().String())
		downstream, _, _ := http.NewResponseController(w).Hijack()
		defer upstream.Close()
		defer downstream.Close()
		io.WriteString(downstream, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(downstream, upstream)
		io.Copy(upstream, io.TeeReader(downstream, &seen))
	}))
	defer proxy.Close()

	for trust, want := range map[string]string{"": "certificate is not trusted", caFile: "HTTP/2.0"} {
		cmd := program(t, "https://provider.invalid/v1", "call", "the-question")
		cmd.Env = append(cmd.Env, "HTTPS_PROXY=http://me:pw@"+proxy.Listener.Addr().String(), "SSL_CERT_FILE="+trust)
		out, _ := cmd.CombinedOutput()
		rig.Mentions(t, string(out), want)
	}
	rig.Mentions(t, seen.String(), "CONNECT provider.invalid:443 Basic bWU6cHc=")
	rig.Lacks(t, seen.String(), rig.Key, "the-question")
}
