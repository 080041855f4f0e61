package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/host/loopback"
	"github.com/probe/probe/internal/humanize"
)

// client uses no proxy, and neither asks for gzip nor decodes it by itself.
var client = &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: mostScrapes}}

// download copies the answer to a GET as it comes. With gzip, an answer that is not compressed is an error.
func download(ctx context.Context, url string, gzip bool, into io.Writer) (size int64, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	if gzip {
		req.Header.Set("Accept-Encoding", "gzip")
	}
	res, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	defer func() { _ = res.Body.Close() }()
	if res.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(res.Body, 1000))
		return 0, fmt.Errorf("GET %s: %s: %s", url, res.Status, humanize.Line(string(text), 200))
	}
	if gzip && res.Header.Get("Content-Encoding") != "gzip" {
		return 0, fmt.Errorf("GET %s: the answer is not compressed", url)
	}
	return io.Copy(into, res.Body)
}

func get(ctx context.Context, url string) ([]byte, error) {
	var body bytes.Buffer
	_, err := download(ctx, url, false, &body)
	return body.Bytes(), err
}

func getJSON[T any](ctx context.Context, url string) (value T, err error) {
	body, err := get(ctx, url)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(body, &value)
	return value, err
}

// sumSeries adds up the samples of a metric, of those that have a label if one is given. It is far cheaper than a
// parser, which matters at 1,000 scrapes a second beside the program being measured.
func sumSeries(exposition []byte, metric, label string) int64 {
	var sum float64
	for line := range strings.Lines(string(exposition)) {
		rest, ok := strings.CutPrefix(line, metric)
		if !ok || strings.IndexAny(rest, "{ ") != 0 || !strings.Contains(rest, label) {
			continue
		}
		if fields := strings.Fields(rest[strings.LastIndex(rest, "}")+1:]); len(fields) > 0 {
			value, _ := strconv.ParseFloat(fields[0], 64)
			sum += value
		}
	}
	return int64(sum)
}

// freePort returns a loopback port on which nothing listens.
func freePort() (string, error) {
	address, err := loopback.FreeAddress()
	_, port, _ := net.SplitHostPort(address)
	return port, err
}
