package shelf

import "github.com/probe/probe/internal/goroutines/wakeup"

// queue has keys in the order in which they came, each at most once. The shelf's lock guards it.
type queue struct {
	keys []string
	has  map[string]bool
	// ready wakes the one goroutine that takes from the queue.
	ready chan struct{}
}

func newQueue() *queue {
	return &queue{has: map[string]bool{}, ready: make(chan struct{}, 1)}
}

func (q *queue) add(key string) {
	if !q.has[key] {
		q.has[key] = true
		q.keys = append(q.keys, key)
	}
	q.wake()
}

func (q *queue) wake() { wakeup.Send(q.ready) }

func (q *queue) take() (key string, found bool) {
	if len(q.keys) == 0 {
		return "", false
	}
	key = q.keys[0]
	q.keys = q.keys[1:]
	delete(q.has, key)
	return key, true
}
