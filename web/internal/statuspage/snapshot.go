package statuspage

import (
	"net/http"
	"sync"
	"time"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

// mostKeptBytes bounds the answers that a snapshot keeps. A crawler can ask for every day of every component.
const mostKeptBytes = 16 << 20

// snapshot is one view, and the answers that visitors have asked of it so far.
type snapshot struct {
	// catalog is made for the first visitor, so a view that nobody asks for costs nothing.
	catalog func() *catalog
	view    public.View
	// drawing is held while an answer is drawn. All snapshots share it, so visitors never draw with more than one core.
	drawing *sync.Mutex

	mu        sync.RWMutex
	kept      map[string]answer
	keptBytes int
}

// answer is ready to send.
type answer struct {
	http.Handler
	bytes int
}

func newSnapshot(site Site, view public.View, at time.Time, drawing *sync.Mutex) *snapshot {
	return &snapshot{
		catalog: sync.OnceValue(func() *catalog { return newCatalog(site, view, at) }),
		view:    view,
		drawing: drawing,
		kept:    map[string]answer{},
	}
}

// answerTo draws a path's answer at its first request, and keeps it for the requests that follow.
func (s *snapshot) answerTo(path string) (http.Handler, error) {
	if known, found := s.lookUp(path); found {
		return known, nil
	}
	route := s.catalog().route(path)
	if known, found := s.lookUp(route.key); found {
		return known, nil
	}
	s.drawing.Lock()
	defer s.drawing.Unlock()
	if known, found := s.lookUp(route.key); found { // another visitor drew it meanwhile
		return known, nil
	}
	body, err := route.draw()
	if err != nil {
		return nil, err
	}
	fresh := newAnswer(route, body)
	s.keep(route.key, fresh)
	return fresh, nil
}

func (s *snapshot) lookUp(key string) (answer, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	known, found := s.kept[key]
	return known, found
}

// keep makes room by dropping answers at random.
func (s *snapshot) keep(key string, fresh answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keptBytes += fresh.bytes
	for other, old := range s.kept {
		if s.keptBytes <= mostKeptBytes {
			break
		}
		s.keptBytes -= old.bytes
		delete(s.kept, other)
	}
	s.kept[key] = fresh
}

func newAnswer(r route, body []byte) answer {
	const headerBytes = 1 << 10
	size := headerBytes + cap(body) + len(body)/2 // at most half as much again for the compressed form
	if r.status == http.StatusOK {
		return answer{Handler: render.NewResource(r.contentType, body), bytes: size}
	}
	return answer{bytes: size, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", r.contentType)
		w.Header().Set("Cache-Control", "no-cache") // what was withdrawn can come back
		w.WriteHeader(r.status)
		_, _ = w.Write(body) // fails only if the client has gone
	})}
}
