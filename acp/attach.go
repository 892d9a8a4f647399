package acp

import (
	"cmp"
	"context"
	"errors"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/acp/internal/rpc"
	v1 "bulkhead/acp/internal/v1"
	"bulkhead/engine"
)

func (a *agent) newSession(r *rpc.Request, p attachParams) (any, error) {
	at, err := a.attachment(p)
	if err != nil {
		return nil, err
	}
	if !a.picksModel(r.Context(), p) {
		if _, err := a.engine.DefaultModel(r.Context(), p.Cwd); err != nil {
			return nil, err
		}
	}
	s, err := a.engine.Create(r.Context(), engine.CreateOptions{
		Attachment: at, Config: p.choices(), SystemPrompt: p.Meta.Bulkhead.SystemPrompt, Worktree: p.Meta.Bulkhead.Worktree,
	})
	if err != nil {
		return nil, err
	}
	pickers, err := a.configureCreated(r.Context(), s, engine.ConfigPatch{}, p.ConfigOptions)
	if err != nil {
		return nil, err
	}
	t, _ := a.threadFor(s)
	t.answerAndFollow(r, pickers, sdk.NewSessionResponse{SessionId: sdk.SessionId(s.ID()), Modes: pickers.Modes, ConfigOptions: pickers.Options})
	return nil, nil
}

// picksModel reports whether the initial options name a usable model, so that no default is needed.
func (a *agent) picksModel(ctx context.Context, p attachParams) bool {
	i := slices.IndexFunc(p.ConfigOptions, func(o initialOption) bool { return o.ConfigID == v1.OptionModel })
	return i >= 0 && slices.ContainsFunc(a.engine.Models(ctx, p.Cwd), func(m engine.Model) bool {
		return m.ID == p.ConfigOptions[i].text()
	})
}

func (a *agent) forkSession(r *rpc.Request, p attachParams) (any, error) {
	at, err := a.attachment(p)
	err = cmp.Or(needsSession(r), err, a.checkWorktree(r, p))
	if err != nil {
		return nil, err
	}
	s, err := a.engine.Fork(r.Context(), r.Session, at)
	if err != nil {
		return nil, err
	}
	pickers, err := a.configureCreated(r.Context(), s, p.choices(), p.ConfigOptions)
	if err != nil {
		return nil, err
	}
	t, _ := a.threadFor(s)
	t.answerAndFollow(r, pickers, sdk.UnstableForkSessionResponse{SessionId: sdk.SessionId(s.ID()), Modes: pickers.Modes, ConfigOptions: pickers.Options})
	return nil, nil
}

// checkWorktree refuses to open or fork a session that the client takes to have a worktree, if it has none.
func (a *agent) checkWorktree(r *rpc.Request, p attachParams) error {
	if !p.Meta.Bulkhead.Worktree {
		return nil
	}
	info, err := a.engine.Info(r.Context(), r.Session)
	if err == nil && info.Worktree == nil {
		return invalid("This session has no worktree, and only session/new can give one. Leave out _meta.bulkhead.worktree.")
	}
	return err
}

// configureCreated configures a session that the request has created, and deletes it if that fails.
func (a *agent) configureCreated(ctx context.Context, s *engine.Session, choices engine.ConfigPatch, options []initialOption) (v1.Pickers, error) {
	pickers, err := a.configure(ctx, s, choices, options)
	if err != nil {
		err = errors.Join(err, a.engine.Delete(context.WithoutCancel(ctx), s.ID()))
	}
	return pickers, err
}

// answerAndFollow ends an attach that replays nothing. The answer comes before any update, because Zed drops updates for
// a session whose id it does not know yet.
func (t *thread) answerAndFollow(r *rpc.Request, pickers v1.Pickers, result any) {
	attached := t.session.Attached()
	t.follow(pickers, func(context.Context, *v1.Translator) (engine.Cursor, bool) {
		r.Answer(result, nil)
		return attached, true
	})
	r.LeaveQueue()
	<-r.Answered()
}

func (a *agent) open(r *rpc.Request, p attachParams) (*engine.Session, v1.Pickers, error) {
	at, err := a.attachment(p)
	err = cmp.Or(needsSession(r), err, a.checkWorktree(r, p))
	if err != nil {
		return nil, v1.Pickers{}, err
	}
	s, err := a.engine.Open(r.Context(), r.Session, at)
	if err != nil {
		return nil, v1.Pickers{}, err
	}
	pickers, err := a.configure(r.Context(), s, p.choices(), p.ConfigOptions)
	t := a.thread(s.ID())
	wasOpen := t != nil && t.session == s
	if err != nil && !wasOpen {
		err = errors.Join(err, s.Close()) // Zed never closes a session that it failed to open.
	}
	return s, pickers, err
}

func (a *agent) resumeSession(r *rpc.Request, p attachParams) (any, error) {
	s, pickers, err := a.open(r, p)
	if err != nil {
		return nil, err
	}
	result := sdk.ResumeSessionResponse{Modes: pickers.Modes, ConfigOptions: pickers.Options}
	t, fresh := a.threadFor(s)
	if fresh {
		t.answerAndFollow(r, pickers, result)
		return nil, nil
	}
	r.Answer(result, nil)
	// The thread keeps its follower, which sends the commands again only when they change.
	a.conn.Notify(sdk.ClientMethodSessionUpdate, sdk.SessionNotification{SessionId: sdk.SessionId(s.ID()), Update: v1.CommandsUpdate(s.Commands())})
	return nil, nil
}

func (a *agent) loadSession(r *rpc.Request, p attachParams) (any, error) {
	s, pickers, err := a.open(r, p)
	if err != nil {
		return nil, err
	}
	t, fresh := a.threadFor(s)
	attached := s.Attached()
	t.follow(pickers, func(ctx context.Context, tr *v1.Translator) (engine.Cursor, bool) {
		replaying, stop := context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(r.Context(), stop)()
		reached, err := t.replay(replaying, tr, attached)
		if err != nil && fresh && ctx.Err() == nil {
			r.Answer(nil, errors.Join(err, s.Close())) // Zed never closes a session that it failed to load.
			return 0, false
		}
		r.Answer(sdk.LoadSessionResponse{Modes: pickers.Modes, ConfigOptions: pickers.Options}, err)
		return reached, true
	})
	r.LeaveQueue() // A replay goes at the editor's pace.
	<-r.Answered()
	return nil, nil
}

// configure applies what an attach chooses, and returns the pickers as they then are.
func (a *agent) configure(ctx context.Context, s *engine.Session, choices engine.ConfigPatch, options []initialOption) (v1.Pickers, error) {
	if choices.Tools != nil || choices.Servers != nil || choices.Permissions != nil {
		if err := s.Configure(ctx, choices); err != nil {
			return v1.Pickers{}, err
		}
	}
	for _, o := range options {
		// The specification says to ignore an initial value that is not allowed.
		patch, err := optionPatch(o.ConfigID, o.text())
		if err != nil {
			continue
		}
		err = s.Configure(ctx, patch)
		if err != nil && !errors.Is(err, engine.ErrInvalid) && !errors.Is(err, engine.ErrNoModel) {
			return v1.Pickers{}, err
		}
	}
	return a.pickersOf(ctx, s), nil
}
