package host

import (
	"context"
	"time"
)

// Hang is how long failing work must have taken to count as hanging.
const Hang = time.Second

// Try makes one of probe's own requests within a timeout. It returns a [Lack] if that is why the request failed.
func Try(ctx context.Context, timeout time.Duration, request func(context.Context) error) error {
	h := From(ctx)
	watch := h.Watch()
	defer watch.End()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := request(ctx)
	if err == nil || IsLack(err) {
		return h.Blame(err)
	}
	if lost := watch.Lost(WakesPerRequest); lost >= timeout/2 {
		return watch.Stalled(lost)
	}
	return err
}

// Ask is [Try] for the requests of which there can be thousands, those for readiness and signals. They have a share of
// the descriptors to themselves, and waiting for it is not part of the timeout.
func Ask(ctx context.Context, service string, timeout time.Duration, request func(context.Context) error) error {
	h := From(ctx)
	if h == nil {
		return Try(ctx, timeout, request)
	}
	lease, err := h.checks.admit(ctx, Claim{Service: service}, "")
	if err != nil {
		return err
	}
	hung := false
	defer func() { lease.End(hung) }()
	start := time.Now()
	err = Try(lease.In(ctx), timeout, request)
	hung = err != nil && time.Since(start) >= Hang
	return err
}
