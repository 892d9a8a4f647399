package oauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// The private address is only named in a document. Nothing connects to it.
func TestSDKRefusesAPrivateAuthorizationServer(t *testing.T) {
	const resource, issuer = "https://10.0.0.2", "https://10.0.0.1"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q]}`, resource, issuer)
	}))
	defer server.Close()
	if err := New(Config{ServerURL: resource}).checkAddress(issuer); err != nil {
		t.Error(err)
	}
	_, err := oauthex.GetProtectedResourceMetadata(t.Context(), server.URL, resource, server.Client())
	if err == nil || !strings.Contains(err.Error(), "authorization_servers") {
		t.Errorf("the SDK does not refuse the issuer: %v", err)
	}
}
