package cluster

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/internal/goroutines/panics"
)

// entry is an object, or else why it does not fit T.
type entry[T any] struct {
	object *T
	err    error
}

func decode[T any](text json.RawMessage) entry[T] {
	object := new(T)
	if err := json.Unmarshal(text, object); err != nil {
		return entry[T]{err: err}
	}
	return entry[T]{object: object}
}

// mirror is the copy of one namespace's objects, and how far it can be trusted.
type mirror[T any] struct {
	staleAfter time.Duration
	changed    func(Change[T])
	// expiry is a timer of its own, because a credential plugin can hang beyond a request's deadline.
	expiry *time.Timer

	mu      sync.Mutex
	entries map[string]entry[T] // by NAMESPACE/NAME
	state   State
	// doubt is the latest failure since the last proof.
	doubt error
}

// begin starts the clock. silence gives the reason when time runs out and nothing has failed.
func (m *mirror[T]) begin(staleAfter time.Duration, silence func() error, changed func(Change[T])) {
	m.staleAfter = staleAfter
	m.changed = changed
	m.expiry = time.AfterFunc(staleAfter, func() {
		if caught := panics.Call(func() { m.expire(silence()) }); caught != nil {
			m.abandon(caught)
		}
	})
}

func (m *mirror[T]) end() { m.expiry.Stop() }

func (m *mirror[T]) view() View[T] {
	m.mu.Lock()
	defer m.mu.Unlock()
	v := View[T]{State: m.state, Unreadable: map[string]error{}}
	for _, key := range slices.Sorted(maps.Keys(m.entries)) {
		if e := m.entries[key]; e.err != nil {
			v.Unreadable[key] = e.err
		} else {
			v.Objects = append(v.Objects, *e.object)
		}
	}
	return v
}

func (m *mirror[T]) proofAge() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Since(m.state.ProvenAt)
}

// update runs edit under the lock, and then announces a change of state. So does an edit that returns true.
func (m *mirror[T]) update(edit func() (isNews bool)) {
	m.mu.Lock()
	before := m.state
	isNews := edit() || before.Whole != m.state.Whole || textOf(before.Err) != textOf(m.state.Err)
	m.mu.Unlock()
	if isNews {
		m.changed(Change[T]{})
	}
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// renew notes that the entries are up to date. The caller holds mu.
func (m *mirror[T]) renew() {
	m.state = State{Whole: true, ProvenAt: time.Now()}
	m.doubt = nil
	m.expiry.Reset(m.staleAfter)
}

func (m *mirror[T]) prove() {
	m.update(func() bool {
		m.renew()
		return false
	})
}

func (m *mirror[T]) replace(entries map[string]entry[T]) {
	m.update(func() bool {
		m.entries = entries
		m.renew()
		return true
	})
}

func (m *mirror[T]) put(key string, e entry[T]) {
	m.mu.Lock()
	before := m.entries[key]
	m.entries[key] = e
	m.mu.Unlock()
	m.changed(Change[T]{Before: before.object, After: e.object})
}

func (m *mirror[T]) remove(key string) {
	m.mu.Lock()
	before := m.entries[key]
	delete(m.entries, key)
	m.mu.Unlock()
	m.changed(Change[T]{Before: before.object})
}

// fail notes a list that failed. A refusal shows at once, and any other failure once the last proof is too old.
func (m *mirror[T]) fail(err error) {
	m.update(func() bool {
		m.doubt = err
		if errors.Is(err, ErrNotInstalled) {
			m.entries = nil
			m.state = State{Whole: true, ProvenAt: time.Now(), Err: err}
		}
		if errors.Is(err, ErrForbidden) || m.state.Err != nil || time.Since(m.state.ProvenAt) >= min(m.staleAfter, longestGrace) {
			m.state.Err, m.state.Panic = err, nil
		}
		return false
	})
}

// longestGrace is how long lists may fail before that shows, however rare the proofs are.
const longestGrace = 90 * time.Second

func (m *mirror[T]) expire(silence error) {
	m.update(func() bool {
		if m.state.Err != nil || time.Since(m.state.ProvenAt) < m.staleAfter {
			return false
		}
		m.state.Err = silence
		if m.doubt != nil {
			m.state.Err = m.doubt
		}
		return false
	})
}

// abandon shows a panic at once, since a change may have been lost.
func (m *mirror[T]) abandon(caught *panics.Panic) {
	// If announcing it panics as well, the state still says so.
	_ = panics.Call(func() {
		m.update(func() bool {
			m.state.Err, m.state.Panic = errPanicked, caught
			return true
		})
	})
}
