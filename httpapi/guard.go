package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// guard lets through the requests that come by a known name, from no page or an allowed one, with the token.
func guard(o Options, next http.Handler) http.Handler {
	token := sha256.Sum256([]byte(o.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("X-Content-Type-Options", "nosniff")
		if !knownHost(r, o.Hosts) {
			writeError(w, refuse(codeHost, "this server is not known as %q: start it with --allow-host for that name", r.Host))
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" {
			if !knownOrigin(origin, r.Host, o.Origins) {
				writeError(w, refuse(codeOrigin, "pages from %q may not call this server: start it with --allow-origin for them", origin))
				return
			}
			h.Set("Access-Control-Allow-Origin", origin)
			// A browser sends no token with a preflight.
			if r.Method == http.MethodOptions {
				h.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
				h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID")
				w.WriteHeader(http.StatusNoContent)
				return
			}
		}
		if !hasToken(r, token) {
			h.Set("WWW-Authenticate", "Bearer")
			writeError(w, refuse(codeUnauthorized, `the token is missing or wrong: send the header "Authorization: Bearer TOKEN"`))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// knownHost checks the Host header, to stop DNS rebinding. That attack needs a name, so any IP address is accepted on a
// request that came over a network, where NAT may have changed the address.
func knownHost(r *http.Request, allowed []string) bool {
	name := hostName(r.Host)
	if name == "localhost" || slices.ContainsFunc(allowed, func(host string) bool { return hostName(host) == name }) {
		return true
	}
	addr, err := netip.ParseAddr(name)
	if err != nil {
		return false
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return addr.IsLoopback() || addr.IsUnspecified() || ok && !local.IP.IsLoopback()
}

func hostName(hostPort string) string {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

func knownOrigin(origin, host string, allowed []string) bool {
	same := func(other string) bool { return strings.EqualFold(origin, strings.TrimSuffix(other, "/")) }
	return same("http://"+host) || slices.ContainsFunc(allowed, same)
}

// hasToken compares hashes, so that the time taken tells nothing of the token, not even its length.
func hasToken(r *http.Request, token [sha256.Size]byte) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	sum := sha256.Sum256([]byte(strings.TrimSpace(given)))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(sum[:], token[:]) == 1
}
