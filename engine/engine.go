package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"

	"go.uber.org/zap"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/evict"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/provider"
	"bulkhead/engine/internal/project"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/tool/fetch"
	"bulkhead/engine/internal/undo"
	"bulkhead/internal/budget"
	"bulkhead/internal/config"
	"bulkhead/internal/httpclient"
	"bulkhead/internal/proc"
	"bulkhead/mcpsession"
)

// Options configures an Engine.
type Options struct {
	// Environ is the environment, in the form of os.Environ, that locates settings and data, holds keys, and is passed
	// on to children without those keys. Nil means the process's own.
	Environ []string
	// Log may be nil.
	Log *zap.Logger
}

// Engine holds what sessions share: the store, the providers and each project's servers. It is safe for concurrent use.
type Engine struct {
	env          config.Env
	paths        config.Paths
	log          *zap.Logger
	settings     *config.Loader
	keys         *config.Keys
	providers    *provider.Registry
	store        *store.Store
	undo         *undo.Store
	keeper       *proc.Keeper
	host         *mcpsession.Host
	web          http.RoundTripper // for fetch
	images       *budget.Budget    // for decoding images
	bodies       *budget.Budget    // for what providers and web sites answer
	compartments *compartment.Host
	projects     *project.Pool
	sessions     *registry
	close        func() error
}

// New returns an engine. It reads and starts nothing until that is needed.
func New(o Options) (*Engine, error) {
	if o.Environ == nil {
		o.Environ = os.Environ()
	}
	if o.Log == nil {
		o.Log = zap.NewNop()
	}
	paths, err := config.Locate(o.Environ)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		env: o.Environ, paths: paths, log: o.Log,
		settings: config.NewLoader(o.Environ, paths), keys: config.NewKeys(paths),
		store: store.New(paths.Data), undo: undo.NewStore(paths.Data, paths.Home), keeper: proc.NewKeeper(),
		images: model.NewImageBudget(), bodies: budget.ForBodies(), web: fetch.NewTransport(o.Environ),
		sessions: newRegistry(),
	}
	e.providers = provider.NewRegistry(e.env, e.keys, e.bodies, e.log)
	e.host = mcpsession.NewHost(mcpsession.Options{Environ: httpclient.Variables(e.env), DataDir: paths.Data, Log: e.log, Keeper: e.keeper})
	e.compartments = compartment.NewHost(e.keeper, paths, e.env)
	e.projects = project.NewPool(e.env, paths.Data, e.settings, e.host, e.compartments)
	e.close = sync.OnceValue(e.shutDown)
	return e, nil
}

// Close closes every session, and returns when all that the engine started has ended.
func (e *Engine) Close() error { return e.close() }

func (e *Engine) shutDown() error {
	err := closeAll(e.sessions.close())
	e.undo.Close()
	e.host.Close()
	e.compartments.Close()
	e.keeper.Close()
	e.providers.Close()
	e.images.Wait()
	e.bodies.Wait()
	return errors.Join(err, e.store.Close())
}

// closeAll closes sessions side by side, so that their servers' graces do not add up.
func closeAll(sessions []*Session) error {
	errs := make([]error, len(sessions))
	var wg sync.WaitGroup
	for i, s := range sessions {
		wg.Go(func() { errs[i] = s.Close() })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// Session returns a session that is open in this engine. For another it gives ErrClosed or ErrNoSession.
func (e *Engine) Session(ctx context.Context, id string) (*Session, error) {
	if s := e.sessions.find(id); s != nil && !s.life.closing() {
		return s, nil
	}
	if _, err := e.Info(ctx, id); err != nil {
		return nil, err
	}
	return nil, errSessionClosed(id)
}

// outputFolder is where a session and its subagents save what is too long for the model.
func (e *Engine) outputFolder(id string) string {
	return filepath.Join(e.store.Folder(id), evict.OutputFolder)
}

// recoverPanic turns a panic into an error. It must be deferred.
func (e *Engine) recoverPanic(err *error) {
	if cause := recover(); cause != nil {
		e.log.Error("panic", zap.Any("cause", cause), zap.ByteString("stack", debug.Stack()))
		*err = fmt.Errorf("a bug in bulkhead stopped this (%v): please report it, with the log in %s", cause, e.paths.Data)
	}
}
