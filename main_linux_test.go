package main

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
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// TestMain makes the test binary the program itself when it is asked to.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_PROGRAM") != "" {
		main()
	}
	m.Run()
}

func program(t *testing.T, baseURL string, words ...string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.CommandContext(t.Context(), self, words...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"BE_THE_PROGRAM=1", "GORACE=atexit_sleep_ms=0", keySetting + "=" + testKey, modelSetting + "=m", baseURLSetting + "=" + baseURL}
	return cmd
}

func TestSIGTERMWithStderrClosed(t *testing.T) {
	asked := make(chan struct{})
	provider := httptest.NewServer(&fakeProvider{script: func(x *exchange) { close(asked); x.hang() }})
	defer provider.Close()
	cmd := program(t, provider.URL)
	var out lockedBuffer
	cmd.Stdout = &out
	stdin, _ := cmd.StdinPipe()
	stderr, _ := cmd.StderrPipe()
	equal(t, cmd.Start(), nil)
	stderr.Close()
	io.WriteString(stdin, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chat_agent","arguments":{"input_text":"x"}}}`+"\n")
	<-asked
	cmd.Process.Signal(syscall.SIGTERM)
	equal(t, cmd.Wait(), nil)
	mentions(t, out.String(), "shutting down")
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
		equal(t, err, nil)
		return der, private
	}
	ca := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	ca.Subject.CommonName = "private CA"
	caDER, caKey := issue(ca, ca, nil)
	leafDER, leafKey := issue(&x509.Certificate{DNSNames: []string{"provider.invalid"}}, ca, caKey)
	caFile := filepath.Join(folder(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: caDER}))), "ca.pem")

	provider := httptest.NewUnstartedServer(&fakeProvider{script: func(x *exchange) { x.answer(x.request.Proto) }})
	provider.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leafDER}, PrivateKey: leafKey}}}
	provider.EnableHTTP2, provider.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	provider.StartTLS()
	defer provider.Close()

	var seen lockedBuffer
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
		mentions(t, string(out), want)
	}
	mentions(t, seen.String(), "CONNECT provider.invalid:443 Basic bWU6cHc=")
	lacks(t, seen.String(), testKey, "the-question")
}
