package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/goroutines/sleep"
)

// heldPause comes before a run that the ledger has held back is tried again. Each try is paid for.
const heldPause = 5 * time.Second

var (
	errOwnNetwork  = errors.New("probe's own network is down")
	errQuarantined = errors.New("the journey is quarantined")
	errOwes        = errors.New("an earlier write of the journey is still to be undone")
	errUnproven    = errors.New("its dry run has not been proven on its schedule yet, or it writes and has had its extra runs")
	errRetryAfter  = errors.New("its server has sent Retry-After")
	errMustWait    = errors.New("probe's limits on load and on dry runs left no room for more runs")
)

// RunForGate runs a journey once for the gate: at a pod or, if pod is nil, on its usual path. It waits for the load budget
// and for its turn until ctx ends. A run that has begun is finished. An error says why there is no result.
func (r *Runner) RunForGate(ctx context.Context, j *config.Journey, pod *checks.Pod) (checks.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.scheduling.Context(), cancel)()
	// Each run looks for its own write. So neither side is blamed for the other's, or timed with a step more, and the gate
	// leaves the scheduled runs their room for unconfirmed dry runs.
	options := checks.RunOptions{Trigger: checks.Gate, Pod: pod, VerifyAfter: true, Trace: true, Begin: ctx}
	for ctx.Err() == nil {
		if err := r.whyNotForGate(j); err != nil {
			return checks.Result{}, err
		}
		wait, why := r.admitForGate(j, options)
		if wait == 0 {
			result, err := r.runAdmittedAt(j, options)
			if !errors.Is(err, checks.ErrHeld) {
				return result, err
			}
			wait, why = heldPause, err
		}
		if !sleep.Jittered(ctx, min(wait, heldPause)) {
			return checks.Result{}, fmt.Errorf("%w: %w", context.Cause(ctx), why)
		}
	}
	return checks.Result{}, context.Cause(ctx)
}

// whyNotForGate finds what no waiting would mend.
func (r *Runner) whyNotForGate(j *config.Journey) error {
	_, isOffline := r.settings.Load().Controls.Down()
	switch {
	case r.Journey(j.Name()) == nil:
		return errRemoved
	case r.IsPaused(j):
		return errPaused
	case r.IsQuarantined(j):
		return errQuarantined
	case j.Writes() && r.Owes(j):
		return errOwes
	case isOffline:
		return errOwnNetwork
	}
	return nil
}

// admitForGate returns zero if the run is paid for, and otherwise how long to wait, and why.
func (r *Runner) admitForGate(j *config.Journey, options checks.RunOptions) (wait time.Duration, why error) {
	wait, allowed := r.ledger.NextExtraRun(j.Journey, time.Now())
	if !allowed {
		return time.Second, errUnproven
	}
	if wait > 0 {
		return wait, errRetryAfter
	}
	return max(0, r.ledger.Admit(j.Journey, options)), errMustWait
}
