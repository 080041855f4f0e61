package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/probe/probe/internal/goroutines/panics"
)

// timing is how a stream spends its requests.
//
// Silence on a watch proves nothing, and the API server checks permissions only when a watch begins. So each watch asks
// the server to end it after a while. An end that comes on time proves that nothing was missed, and the next watch
// proves the permission. That takes one request a round, and no list.
type timing struct {
	lane  lane
	round time.Duration
	// late is how long after its time a watch counts as hung.
	late time.Duration
	// stale is the age of the last proof at which the objects are doubted.
	stale time.Duration
	// Failing namespaces take turns at retryGap.
	retryGap time.Duration
}

func timingFor(staleAfter time.Duration) timing {
	if staleAfter == 0 {
		return timing{lane: followLane, round: 10 * time.Minute, late: 15 * time.Second, stale: 11 * time.Minute, retryGap: 6 * time.Second}
	}
	// After a watch that hung, there is time for a list before the objects are stale.
	return timing{lane: promptLane, round: staleAfter * 13 / 15, late: staleAfter / 15, stale: staleAfter, retryGap: staleAfter / 15}
}

// The API server sends a bookmark about once a minute, if it sends any. A watch that then falls silent has hung.
const bookmarkWithin = 150 * time.Second

// stream follows one namespace.
type stream[T any] struct {
	follower  *Follower[T]
	namespace string
	stop      context.CancelFunc // guarded by the follower's mu
	mirror[T]

	// The rest belongs to run.
	timing
	// version is where the next watch begins. It is "" when a list is needed, and holds only at source.
	version, source string
	// failure is why the last list failed, and failingSince when lists began to fail in that way.
	failure      error
	failingSince time.Time
}

func (s *stream[T]) run(ctx context.Context) {
	s.timing = timingFor(s.follower.what.StaleAfter)
	s.begin(s.stale, s.silence, func(c Change[T]) {
		if ctx.Err() == nil {
			c.Namespace = s.namespace
			s.follower.what.Changed(c)
		}
	})
	defer s.end()
	for ctx.Err() == nil {
		caught := panics.Call(func() { s.listAndWatch(ctx) })
		if caught != nil {
			s.abandon(caught)
			s.follower.retries.await(ctx, errPanicked, s.retryGap, s.round)
		}
	}
}

// silence is the reason for having no proof, when no request has failed.
func (s *stream[T]) silence() error {
	if conn, err := s.follower.cluster.connect(); err == nil && conn.limiter.isHoldingBack() {
		return errThrottled
	}
	return ErrNoAnswer
}

// listAndWatch returns when it is time for another list.
func (s *stream[T]) listAndWatch(ctx context.Context) {
	retries := &s.follower.retries
	if err := s.list(ctx); err != nil {
		if ctx.Err() != nil {
			return
		}
		if s.failure == nil || !errors.Is(classOf(err), classOf(s.failure)) {
			s.failingSince = time.Now()
		}
		s.failure = err
		s.fail(err)
		if !errors.Is(err, ErrThrottled) { // the limiter has seen to that wait
			retries.await(ctx, err, s.gapAfterFailure(), s.round)
		}
		return
	}
	if s.failure != nil {
		retries.noteMended(s.failure)
		s.failure = nil
	}
	listedAt := time.Now()
	// Namespaces that began together drift apart in their first round.
	err := s.watch(ctx, rand.N(s.follower.roundWithin(s.round)))
	for err == nil || errors.Is(err, ErrThrottled) {
		err = s.watch(ctx, s.follower.roundWithin(s.round))
	}
	lasted := time.Since(listedAt)
	if errors.Is(err, ErrForbidden) && lasted >= s.retryGap {
		return // the list will tell whether that permission is gone too
	}
	if lasted < min(s.follower.roundWithin(s.round), time.Minute) {
		// Lists work but watches do not last, so the lists are paced, as far as the next proof allows.
		retries.await(ctx, errWatchBroke, s.retryGap, s.round-s.proofAge())
	}
}

// gapAfterFailure grows while a permission or a kind is missing, since that may be for good.
func (s *stream[T]) gapAfterFailure() time.Duration {
	if !errors.Is(s.failure, ErrForbidden) && !errors.Is(s.failure, ErrNotInstalled) {
		return s.retryGap
	}
	longest := min(30*time.Second, s.round)
	return min(max(s.retryGap, time.Since(s.failingSince)/4), longest)
}

func (s *stream[T]) list(ctx context.Context) error {
	conn, err := s.follower.cluster.connect()
	if err != nil {
		return err
	}
	s.source = s.sourceAt(conn)
	objects := map[string]entry[T]{}
	s.version, err = eachPage(ctx, s.follower.cluster, s.lane, s.follower.what.Query, s.namespace, func(items []json.RawMessage) {
		for _, item := range items {
			objects[metadataOf(item).key()] = decode[T](item)
		}
	})
	if err == nil {
		s.replace(objects)
	}
	return err
}

// sourceAt changes when an edit of the kubeconfig leads somewhere else.
func (s *stream[T]) sourceAt(conn *connection) string {
	return conn.server.String() + " " + cmp.Or(s.namespace, conn.namespace)
}

// watch applies changes until round has passed since the last proof. It returns nil if the server ended it on time.
func (s *stream[T]) watch(ctx context.Context, round time.Duration) error {
	conn, err := s.follower.cluster.awaitTurn(ctx, s.lane)
	if err != nil {
		return err
	}
	if s.sourceAt(conn) != s.source {
		return errWatchBroke
	}
	length := max(time.Second, (round - s.proofAge()).Round(time.Second))
	r := request{lane: s.lane, kind: s.follower.what.Kind, namespace: s.namespace, parameters: s.follower.what.parameters()}
	r.parameters.Set("watch", "true")
	r.parameters.Set("allowWatchBookmarks", "true")
	r.parameters.Set("resourceVersion", s.version)
	r.parameters.Set("timeoutSeconds", strconv.Itoa(int(length.Seconds())))

	due := time.Now().Add(length)
	ctx, cancel := context.WithDeadline(ctx, due.Add(s.late))
	defer cancel()
	hung := time.AfterFunc(answerWithin, cancel)
	defer hung.Stop()
	answer, err := conn.send(ctx, r)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Body.Close() }()
	hung.Stop()
	if err := s.applyAll(answer.Body, hung); err != nil {
		return err
	}
	// The server may end a watch just after its last bookmark, which comes up to three seconds ahead of time.
	if time.Until(due) > min(3*time.Second, length/2) {
		return errWatchBroke
	}
	s.prove()
	return nil
}

type event struct {
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`
}

// applyAll returns nil at the end of the events.
func (s *stream[T]) applyAll(body io.Reader, hung *time.Timer) error {
	events := json.NewDecoder(body)
	hasBookmarks := false
	for {
		var e event
		err := events.Decode(&e)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errWatchBroke, err)
		}
		about := metadataOf(e.Object)
		switch e.Type {
		case "ADDED", "MODIFIED":
			s.put(about.key(), decode[T](e.Object))
		case "DELETED":
			s.remove(about.key())
		case "BOOKMARK":
			hasBookmarks = true
		default: // an error, such as a version that has expired
			return errWatchBroke
		}
		s.version = cmp.Or(about.ResourceVersion, s.version)
		s.prove()
		if hasBookmarks {
			hung.Reset(bookmarkWithin)
		}
	}
}

type metadata struct {
	Namespace       string `json:"namespace"`
	Name            string `json:"name"`
	ResourceVersion string `json:"resourceVersion"`
}

func (m metadata) key() string { return m.Namespace + "/" + m.Name }

func metadataOf(object json.RawMessage) metadata {
	var outline struct {
		Metadata metadata `json:"metadata"`
	}
	_ = json.Unmarshal(object, &outline) // decode reports what is wrong with an object
	return outline.Metadata
}
