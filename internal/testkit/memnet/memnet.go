// Package memnet connects probe to a handler in memory, so that a test of runs can use virtual time.
package memnet

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"net/http/httptest"

	"github.com/probe/probe/internal/host"
)

// With returns a context in which every connection that probe makes ends at the handler.
func With(ctx context.Context, handler http.Handler) context.Context {
	dial := func(context.Context, string, string) (net.Conn, error) { return Connect(handler), nil }
	return host.With(ctx, host.New(host.Machine{Descriptors: 1024, Dial: dial}))
}

// Connect returns a connection on which the handler answers one HTTP/1.1 request.
func Connect(handler http.Handler) net.Conn {
	client, server := net.Pipe()
	go func() {
		defer func() { _ = server.Close() }()
		request, err := http.ReadRequest(bufio.NewReader(server))
		if err != nil {
			return
		}
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, request)
		answer := recorder.Result()
		defer func() { _ = answer.Body.Close() }()
		answer.Close = true
		_ = answer.Write(server) // the client may have given up
	}()
	return client
}
