package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"bulkhead/engine/internal/model"
)

const (
	// A request is tried maxAttempts times. The waits double from firstWait, unless the provider names one, which is
	// honoured up to maxWait.
	maxAttempts = 7
	firstWait   = 500 * time.Millisecond
	maxWait     = 5 * time.Minute
	// rescueAttempts is for a server error that has already outlasted maxAttempts, so that remedies follow each other soon.
	rescueAttempts = 2
)

// retry makes attempts until one succeeds or fails in a way that waiting cannot mend. The user hears of each wait.
func (t *turn) retry(attempt func() error) error {
	serverErrorAttempts := maxAttempts
	if t.rescue != nil && t.rescue.ExpectsServerErrors() {
		serverErrorAttempts = rescueAttempts
	}
	return retry(t.ctx, serverErrorAttempts, attempt, func(text string) { t.s.notice(LevelWarning, "%s", text) })
}

// gaveUp is a failure that lasted through every attempt.
type gaveUp struct {
	last     *model.Error
	attempts int
}

func (g gaveUp) Unwrap() error { return g.last }

func (g gaveUp) Error() string {
	return fmt.Sprintf("%s. Gave up after %d attempts: try again later, or choose another model", withoutPeriod(g.last.Message), g.attempts)
}

func withoutPeriod(sentence string) string { return strings.TrimRight(sentence, ". \n") }

func retry(ctx context.Context, serverErrorAttempts int, attempt func() error, tell func(string)) error {
	for n := 1; ; n++ {
		err := attempt()
		failure, ok := errors.AsType[*model.Error](err)
		if !ok || failure.Kind != model.Transient || ctx.Err() != nil {
			return err
		}
		cause, wait, attempts := withoutPeriod(failure.Message), failure.RetryAfter, maxAttempts
		if failure.ServerError {
			attempts = serverErrorAttempts
		}
		switch {
		case n >= attempts:
			return gaveUp{failure, n}
		case wait > maxWait:
			return fmt.Errorf("%s. The provider asks for a wait of %s: try again then, or choose another model", cause, wait.Round(time.Second))
		case wait <= 0:
			wait = firstWait << (n - 1)
			wait += rand.N(wait / 4) // so that many sessions do not come back together
		}
		tell(fmt.Sprintf("%s. Trying again in %s (attempt %d of %d).", cause, wait.Round(100*time.Millisecond), n+1, attempts))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
