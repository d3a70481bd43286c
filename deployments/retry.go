package deployments

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// The controller writes the status many times in a rollout, and each write can cause a conflict.
	mostConflicts = 30
	longestOutage = 2 * time.Minute
	// An API server that has just started forbids what it will soon allow.
	warmUp = 5 * time.Second
)

// final is an error of the caller's own function, which is not retried whatever it wraps.
type final struct{ error }

// retry repeats a step after a conflict, and for the length of an outage of the API server.
func retry(ctx context.Context, outage time.Duration, step func() error) error {
	var firstAway, lastAway time.Time
	conflicts := 0
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := step()
		var own final
		switch {
		case errors.As(err, &own):
			return own.error
		case err == nil || ctx.Err() != nil:
			return err
		case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
			if conflicts++; conflicts >= mostConflicts {
				return err
			}
		case isOutage(err):
			if lastAway = time.Now(); firstAway.IsZero() {
				firstAway = lastAway
			}
			if lastAway.Sub(firstAway) >= outage {
				return err
			}
		case !apierrors.IsForbidden(err) || time.Since(lastAway) > warmUp:
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		case <-time.After(wait.Jitter(pause, 1)):
		}
	}
}

func isOutage(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		code := status.Status().Code
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
	}
	var network *net.OpError
	return errors.As(err, &network) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		utilnet.IsConnectionReset(err) || utilnet.IsTimeout(err) || errors.Is(err, io.ErrUnexpectedEOF)
}
