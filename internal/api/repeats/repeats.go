// Package repeats remembers the answers to requests that changed something, so that a copy of one changes nothing more.
package repeats

import (
	"context"
	"crypto/sha256"
	"net/http"
	"sync"
	"time"

	"github.com/probe/probe/internal/api/refusal"
)

const (
	keptFor = 24 * time.Hour
	// Beyond mostBytes, the oldest answers are forgotten early. Each counts as its headers, its body and entryBytes.
	mostBytes  = 8 << 20
	entryBytes = 512
)

// Answer is what a request that succeeded was told.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Digest stands for a key or a request, whatever its length.
type Digest [sha256.Size]byte

// DigestOf sums up several texts. Texts that are split differently have different digests.
func DigestOf(texts ...string) Digest {
	var sum Digest
	for _, text := range texts {
		sum = sha256.Sum256(append(sum[:], text...))
	}
	return sum
}

// Book has the recent answers. Its zero value is ready, and its methods are safe for concurrent use.
type Book struct {
	mu    sync.Mutex
	byKey map[Digest]*entry
	// answered is oldest first, and bytes is its size.
	answered []*entry
	bytes    int
}

type entry struct {
	key, request Digest
	// done is closed when the first copy has ended. By then answer is set, if that copy succeeded.
	done   chan struct{}
	answer *Answer
	at     time.Time
}

// Once calls act, unless a call with the same key has succeeded: then it returns that call's answer.
// A copy that comes while the first is under way waits for it. A failure is not remembered, so it can be tried again.
func (b *Book) Once(ctx context.Context, key, request Digest, act func() (Answer, error)) (answer Answer, repeated bool, err error) {
	for {
		e, isFirst := b.claim(key, request)
		if isFirst {
			answer, err := b.carryOut(e, act)
			return answer, false, err
		}
		if e.request != request {
			return Answer{}, false, refusal.Conflict("this Idempotency-Key was used for a different request; " +
				"give each action a key of its own")
		}
		select {
		case <-e.done:
		case <-ctx.Done():
			return Answer{}, false, refusal.Unavailable("an earlier copy of this request is still under way; send it again")
		}
		if e.answer != nil {
			return *e.answer, true, nil
		}
	}
}

func (b *Book) claim(key, request Digest) (e *entry, isFirst bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.forgetOld()
	if e, known := b.byKey[key]; known {
		return e, false
	}
	if b.byKey == nil {
		b.byKey = map[Digest]*entry{}
	}
	e = &entry{key: key, request: request, done: make(chan struct{})}
	b.byKey[key] = e
	return e, true
}

func (b *Book) carryOut(e *entry, act func() (Answer, error)) (Answer, error) {
	defer b.finish(e) // even after a panic, or the copies would wait in vain
	answer, err := act()
	if err == nil {
		e.answer = &answer
	}
	return answer, err
}

func (b *Book) finish(e *entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer close(e.done)
	if e.answer == nil {
		delete(b.byKey, e.key)
		return
	}
	e.at = time.Now()
	b.answered = append(b.answered, e)
	b.bytes += e.size()
}

func (b *Book) forgetOld() {
	for len(b.answered) > 0 && (b.bytes > mostBytes || time.Since(b.answered[0].at) > keptFor) {
		oldest := b.answered[0]
		delete(b.byKey, oldest.key)
		b.bytes -= oldest.size()
		b.answered[0] = nil
		b.answered = b.answered[1:]
	}
}

func (e *entry) size() int {
	size := entryBytes + len(e.answer.Body)
	for _, values := range e.answer.Header {
		for _, value := range values {
			size += len(value) // a form chooses its answer's Location
		}
	}
	return size
}
