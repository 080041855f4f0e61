package signals

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/outbound"
)

const (
	fetchTimeout = 4 * time.Second
	largestPage  = 8 << 20
	mostSamples  = 5000
)

type sample struct {
	labels map[string]string
	value  float64
}

// bodyReader reads an answer while its connection is open.
type bodyReader func(status int, body io.Reader) error

// fetch limits the requests in flight for each server apart, so that one which hangs keeps no other from being read.
func fetch(ctx context.Context, address string, header http.Header, accept string, read bodyReader) error {
	return host.Ask(ctx, serverOf(address), fetchTimeout, func(ctx context.Context) error {
		return get(ctx, address, header, accept, read)
	})
}

func serverOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Host
	}
	return address
}

func get(ctx context.Context, address string, header http.Header, accept string, read bodyReader) error {
	res, err := outbound.Get(ctx, address, header, accept)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	body := &io.LimitedReader{R: res.Body, N: largestPage + 1}
	err = read(res.StatusCode, body)
	if body.N == 0 {
		return fmt.Errorf("it is larger than %d MiB", largestPage>>20)
	}
	return err
}
