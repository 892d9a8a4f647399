package budget

import "context"

type holdKey struct{}

// Hold is for a caller that goes on working with the answer to its request. The share of an answer that is read under the
// returned context lasts until release is called.
func Hold(ctx context.Context) (_ context.Context, release func()) {
	held, release := context.WithCancel(context.Background())
	return context.WithValue(ctx, holdKey{}, held), release
}

// HandOver passes an answer's share to the caller that made ctx with Hold. If there is none, it releases the share.
func HandOver(ctx context.Context, release func()) {
	held, ok := ctx.Value(holdKey{}).(context.Context)
	if !ok {
		release()
		return
	}
	context.AfterFunc(held, release)
}
