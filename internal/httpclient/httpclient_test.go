package httpclient

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWhichProxyARequestTakes(t *testing.T) {
	for _, c := range []struct{ environ, url, want string }{
		{"", "https://a.test", "<nil>"},
		{"ALL_PROXY=socks5://all:1", "https://a.test", "socks5://all:1"},
		{"all_proxy=http://all:1", "http://a.test", "http://all:1"},
		{"ALL_PROXY=http://all:1 https_proxy=http://secure:1", "https://a.test", "http://secure:1"},
		{"https_proxy=http://lower:1 HTTPS_PROXY=http://upper:1", "https://a.test", "http://upper:1"},
		{"HTTPS_PROXY= https_proxy=http://lower:1", "https://a.test", "http://lower:1"},
		{"ALL_PROXY=http://first:1 ALL_PROXY=http://second:1", "https://a.test", "http://second:1"},
		{"HTTPS_PROXY=http://first:1 HTTPS_PROXY=", "https://a.test", "<nil>"},
		{"ALL_PROXY=http://all:1 no_proxy=a.test", "https://a.test", "<nil>"},
		{"ALL_PROXY=http://all:1", "http://127.0.0.1:8080", "<nil>"},
	} {
		base := &http.Transport{}
		New(base, strings.Fields(c.environ))
		proxy, err := base.Proxy(httptest.NewRequest(http.MethodGet, c.url, nil))
		if got := fmt.Sprint(proxy); err != nil || got != c.want {
			t.Errorf("%s with %q: got %s, %v; want %s", c.url, c.environ, got, err, c.want)
		}
	}
}

func TestAPrivateAuthorityIsTrustedOnlyWhenNamed(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	file := filepath.Join(t.TempDir(), "authority")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	get := func(environ ...string) error {
		transport := New(&http.Transport{}, environ)
		defer transport.CloseIdleConnections()
		response, err := transport.RoundTrip(httptest.NewRequest(http.MethodGet, server.URL, nil))
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	if err := get(); err == nil || !strings.Contains(err.Error(), "SSL_CERT_FILE") {
		t.Errorf("without the authority: %v", err)
	}
	if err := get("SSL_CERT_FILE="+file+".stale", "CURL_CA_BUNDLE="+file); err != nil {
		t.Errorf("with the authority: %v", err)
	}
}

func TestVariablesLeavesKeysOut(t *testing.T) {
	got := Variables([]string{"OPENAI_API_KEY=k", "no_proxy=a", "SSL_CERT_DIR=d"})
	if want := []string{"no_proxy=a", "SSL_CERT_DIR=d"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
