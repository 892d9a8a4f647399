package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const maxRedirects = 5

// canonical returns a URL in the form in which two are compared. One that does not parse comes back empty, and then
// matches no request.
func canonical(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil {
		return &url.URL{}
	}
	u.User, u.Fragment, u.RawFragment = nil, "", ""
	u.Host = strings.ToLower(u.Host)
	if u.Scheme == "https" && u.Port() == "443" || u.Scheme == "http" && u.Port() == "80" {
		u.Host = strings.TrimSuffix(u.Host, ":"+u.Port())
	}
	if u.Path == "/" {
		u.Path = ""
	}
	return u
}

func origin(u *url.URL) string { return u.Scheme + "://" + canonical(u.String()).Host }

// covers reports whether a token for resource is meant for server: the same origin, and a path at or above its own.
func covers(resource string, server *url.URL) bool {
	r := canonical(resource)
	return origin(r) == origin(server) && strings.HasPrefix(server.Path+"/", strings.TrimSuffix(r.Path, "/")+"/")
}

// reach is how far away a host is, as far as its name tells.
type reach int

const (
	thisMachine reach = iota
	privateNetwork
	anywhere
)

func reachOf(u *url.URL) reach {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	ip, _ := netip.ParseAddr(host)
	ip = ip.Unmap()
	switch {
	case host == "localhost" || strings.HasSuffix(host, ".localhost") || ip.IsLoopback() || ip.IsUnspecified():
		return thisMachine
	case ip.IsPrivate() || ip.IsLinkLocalUnicast():
		return privateNetwork
	}
	return anywhere
}

// checkAddress checks a URL that a server gave us. It must be https unless it is on this machine. And it must not be more
// local than the server: a public server cannot send us to a private address. Names are not resolved, because a private
// host would have no valid certificate for a public name.
func (c *Client) checkAddress(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New("it is not an https URL")
	}
	if u.Scheme == "http" && reachOf(u) != thisMachine {
		return fmt.Errorf("%s is not encrypted, and signing in needs https", origin(u))
	}
	named := c.config.MetadataURL != "" && origin(u) == origin(canonical(c.config.MetadataURL))
	if reachOf(u) < reachOf(c.server) && !named {
		return fmt.Errorf("%s is a local address, named by a server that is not local", origin(u))
	}
	return nil
}

// checkRedirect lets a public document move, but keeps a request that carries credentials at its origin.
func (c *Client) checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	if via[0].Method != http.MethodGet && origin(req.URL) != origin(via[0].URL) {
		return fmt.Errorf("it redirects credentials to %s", origin(req.URL))
	}
	return c.checkAddress(req.URL.String())
}
