package cluster

import (
	"context"
	"sync"
	"time"
)

// retries makes the namespaces that fail in the same way take turns, so that a hundred of them ask no more often than
// when all is well. When one of them succeeds, the others try again at once.
type retries struct {
	mu     sync.Mutex
	queues map[error]*retryQueue // by class of error
}

type retryQueue struct {
	lastTurn time.Time
	mended   chan struct{}
}

// await waits for the next turn, which is gap after the last, but no further off than longest.
func (r *retries) await(ctx context.Context, failure error, gap, longest time.Duration) {
	wait, mended := r.join(classOf(failure), gap, longest)
	select {
	case <-time.After(wait):
	case <-mended:
	case <-ctx.Done():
	}
}

func (r *retries) join(class error, gap, longest time.Duration) (wait time.Duration, mended <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.queues == nil {
		r.queues = map[error]*retryQueue{}
	}
	if r.queues[class] == nil {
		r.queues[class] = &retryQueue{mended: make(chan struct{})}
	}
	queue := r.queues[class]
	wait = max(0, time.Until(queue.lastTurn)) + gap
	if wait > longest {
		return longest, queue.mended
	}
	queue.lastTurn = time.Now().Add(wait)
	return wait, queue.mended
}

func (r *retries) noteMended(failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	class := classOf(failure)
	if queue := r.queues[class]; queue != nil {
		close(queue.mended)
		delete(r.queues, class)
	}
}
