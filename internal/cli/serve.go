package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"bulkhead/acp"
	"bulkhead/httpapi"
)

const defaultAddress = "127.0.0.1:7420"

// httpFlags are the same for serve and for HTTP beside ACP.
type httpFlags struct {
	address string
	httpapi.Options
}

func addHTTPFlags(cmd *cobra.Command, address string) *httpFlags {
	f, flags := &httpFlags{}, cmd.Flags()
	flags.StringVar(&f.address, "listen", address, "serve HTTP at `ADDRESS`: HOST:PORT, or a port on loopback")
	flags.DurationVar(&f.IdleTimeout, "idle-timeout", 0, "close an HTTP session unused for this `DURATION`, such as 30m")
	flags.StringArrayVar(&f.Hosts, "allow-host", nil, "a `NAME` by which HTTP clients reach this machine (repeatable)")
	flags.StringArrayVar(&f.Origins, "allow-origin", nil, "an `ORIGIN` whose web pages may call the HTTP API (repeatable)")
	return f
}

func (a *app) editorCommand(use string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: "Speak ACP to an editor on stdin and stdout (the default)", Args: noArguments}
	f := addHTTPFlags(cmd, "")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case f.address != "":
			return a.serveBoth(cmd.Context(), f)
		case cmd.Flags().NFlag() > 0:
			return usage("these flags are for HTTP: add --listen ADDRESS")
		}
		return a.serveEditor(cmd.Context())
	}
	return cmd
}

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the HTTP API",
		Long: `Serve the HTTP API, and print its URL.

Each request needs the header "Authorization: Bearer TOKEN". The token is
$BULKHEAD_TOKEN, or else one that is made and kept in the data folder.`,
		Args: noArguments,
	}
	f := addHTTPFlags(cmd, defaultAddress)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		l, err := a.listen(f)
		if err != nil {
			return err
		}
		// The token itself is not printed: under a service manager, both outputs are a log.
		if a.env.Get(tokenVar) == "" {
			a.err.printf("%s is not set, so the token is the one in %s\n", tokenVar, a.tokenFile())
		}
		if addr, ok := l.Addr().(*net.TCPAddr); ok && !addr.IP.IsLoopback() {
			a.err.write("warning: other machines can connect, and nothing is encrypted: put a TLS proxy in front\n")
		}
		a.out.printf("http://%s\n", l.Addr())
		return httpapi.Serve(cmd.Context(), a.engine, l, f.Options)
	}
	return cmd
}

// serveEditor counts a signal, and an editor that has gone, as the ordinary ways to end.
func (a *app) serveEditor(ctx context.Context) error {
	if isTerminal(a.process.Stdin) {
		a.err.write("bulkhead is waiting for an editor to speak ACP. Press Ctrl-C and see \"bulkhead --help\".\n")
	}
	err := acp.Serve(ctx, a.engine, a.process.Stdin, a.process.Stdout, a.log)
	if ctx.Err() != nil || readerGone(err) {
		return nil
	}
	return err
}

// serveBoth lasts as long as the editor does.
func (a *app) serveBoth(ctx context.Context, f *httpFlags) error {
	l, err := a.listen(f)
	if err != nil {
		return err
	}
	httpCtx, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := httpapi.Serve(httpCtx, a.engine, l, f.Options); err != nil {
			a.log.Error("HTTP has stopped", zap.Error(err))
		}
	}()
	err = a.serveEditor(ctx)
	stop()
	<-stopped
	return err
}

// listen completes the options and takes the address.
func (a *app) listen(f *httpFlags) (net.Listener, error) {
	host, port, err := splitAddress(f.address)
	if err != nil {
		return nil, err
	}
	if f.IdleTimeout < 0 {
		return nil, usage("--idle-timeout cannot be negative")
	}
	for _, origin := range f.Origins {
		if u, err := url.Parse(origin); err != nil || u.Scheme == "" || u.Host == "" || len(u.Path) > 1 {
			return nil, usage("--allow-origin %q is not an origin: write it as https://HOST or https://HOST:PORT", origin)
		}
	}
	f.Dir, err = folder("")
	if err != nil {
		return nil, err
	}
	f.Token, err = a.token()
	if err != nil {
		return nil, err
	}
	f.Hosts, f.Log = append(f.Hosts, host), a.log

	address := net.JoinHostPort(host, port)
	l, err := net.Listen("tcp", address)
	if e, ok := errors.AsType[*os.SyscallError](err); ok {
		err = e.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w; choose another address with --listen", address, err)
	}
	a.log.Info("serving HTTP", zap.Stringer("address", l.Addr()))
	return l, nil
}

// splitAddress takes a missing host for loopback, where Go would take it for every interface.
func splitAddress(address string) (host, port string, err error) {
	full := address
	if !strings.Contains(full, ":") {
		full = ":" + full
	}
	host, port, err = net.SplitHostPort(full)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", "", usage("--listen %q is not an address: write HOST:PORT or PORT, such as %s", address, defaultAddress)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return host, port, nil
}
