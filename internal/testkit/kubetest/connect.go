package kubetest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/probe/probe/internal/cluster"
)

// Cluster returns a way to the server in memory. Its own namespace is shop.
func (s *Server) Cluster() *cluster.Cluster {
	return cluster.Through(&http.Client{Transport: inMemory{s}}, &url.URL{Scheme: "http", Host: "cluster.test", Path: "/"}, "shop")
}

// Kubeconfig writes a kubeconfig for a server on a socket, and returns its path. user is JSON, and the namespace is shop.
// Any certificate is trusted.
func Kubeconfig(t *testing.T, server, user string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Config","current-context":"c",
		"clusters":[{"name":"c","cluster":{"server":%q,"insecure-skip-tls-verify":true}}],"users":[{"name":"u","user":%s}],
		"contexts":[{"name":"c","context":{"cluster":"c","user":"u","namespace":"shop"}}]}`, server, user)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// inMemory passes on an answer while it is being written, as a watch needs.
type inMemory struct{ handler http.Handler }

func (m inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	body, pipe := io.Pipe()
	w := &streamedAnswer{PipeWriter: pipe, header: http.Header{}, began: make(chan struct{})}
	context.AfterFunc(ctx, func() { _ = pipe.CloseWithError(ctx.Err()) })
	go func() {
		m.handler.ServeHTTP(w, r.Clone(ctx))
		w.WriteHeader(http.StatusOK)
		_ = pipe.CloseWithError(ctx.Err())
	}()
	<-w.began
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return &http.Response{StatusCode: w.status, Header: w.header, Body: body, Request: r}, nil
}

type streamedAnswer struct {
	*io.PipeWriter
	header http.Header
	status int
	once   sync.Once
	began  chan struct{}
}

func (a *streamedAnswer) Header() http.Header { return a.header }

func (a *streamedAnswer) WriteHeader(status int) {
	a.once.Do(func() {
		a.status = status
		close(a.began)
	})
}

func (a *streamedAnswer) Write(text []byte) (int, error) {
	a.WriteHeader(http.StatusOK)
	return a.PipeWriter.Write(text)
}
