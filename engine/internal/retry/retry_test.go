package retry

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"bulkhead/engine/internal/model"
)

func TestRetry(t *testing.T) {
	for name, c := range map[string]struct {
		failure     model.Error
		stopAfter   time.Duration
		attempts    int
		least, most time.Duration
		want        string
	}{
		"backs off, then gives up": {model.Error{Kind: model.Transient}, time.Hour, 7, 31500 * time.Millisecond, 40 * time.Second, "Gave up after 7"},
		"honours Retry-After":      {model.Error{Kind: model.Transient, RetryAfter: maxWait}, time.Hour, 7, 6 * maxWait, 6 * maxWait, "Gave up"},
		"does not wait for long":   {model.Error{Kind: model.Transient, RetryAfter: maxWait + time.Second}, time.Hour, 1, 0, 0, "5m1s"},
		"Stop ends a wait":         {model.Error{Kind: model.Transient, RetryAfter: time.Minute}, time.Second, 1, time.Second, time.Second, "deadline"},
		"what cannot pass":         {model.Error{Kind: model.Permanent, Message: "No credit."}, time.Hour, 1, 0, 0, "No credit."},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), c.stopAfter)
				defer cancel()
				began, attempts := time.Now(), 0
				err := Do(ctx, Attempts, func() error { attempts++; return errors.Join(&c.failure) }, func(string) {})
				if took := time.Since(began); attempts != c.attempts || took < c.least || took > c.most || !strings.Contains(err.Error(), c.want) {
					t.Errorf("%d attempts in %v: %v", attempts, took, err)
				}
			})
		})
	}
}
