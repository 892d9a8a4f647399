// Package retry repeats a request to a model while its failure may pass with time.
package retry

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
	// Attempts is how often a request is tried. The waits double from firstWait, unless the provider names one, which is
	// honoured up to maxWait.
	Attempts  = 7
	firstWait = 500 * time.Millisecond
	maxWait   = 5 * time.Minute
)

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

// Do makes attempts until one succeeds, or fails in a way that waiting cannot fix. It gives up on errors of the server
// after serverErrorAttempts. warn gets a sentence for the user before each wait.
func Do(ctx context.Context, serverErrorAttempts int, attempt func() error, warn func(string)) error {
	for n := 1; ; n++ {
		err := attempt()
		failure, ok := errors.AsType[*model.Error](err)
		if !ok || failure.Kind != model.Transient || ctx.Err() != nil {
			return err
		}
		cause, wait, attempts := withoutPeriod(failure.Message), failure.RetryAfter, Attempts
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
		warn(fmt.Sprintf("%s. Trying again in %s (attempt %d of %d).", cause, wait.Round(100*time.Millisecond), n+1, attempts))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
