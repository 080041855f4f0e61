package signals

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/humanize"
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

// page is the wanted part of a metrics page, by metric.
type page map[string][]sample

// bodyReader takes in an answer.
type bodyReader func(status int, body io.Reader) error

func fetch(ctx context.Context, address string, header http.Header, accept string, read bodyReader) error {
	return host.Ask(ctx, serverOf(address), fetchTimeout, func(ctx context.Context) error { return get(ctx, address, header, accept, read) })
}

// serverOf lets each server have its share, so that one which hangs keeps no other from being read.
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
	if err = read(res.StatusCode, body); body.N == 0 {
		return fmt.Errorf("it is larger than %d MiB", largestPage>>20)
	}
	return err
}

var sampleLine = regexp.MustCompile(`^[a-zA-Z_:][\w:]*(\{.*\})?\s+[-+\d.NI]`)

// scrape parses only the wanted lines, so that a page of a hundred thousand series costs little, and a flaw elsewhere
// in it costs nothing.
func scrape(ctx context.Context, address string, header http.Header, wanted map[string]bool) (page, error) {
	var kept bytes.Buffer
	err := fetch(ctx, address, header, "text/plain;version=0.0.4", func(status int, body io.Reader) error {
		if status != http.StatusOK {
			return fmt.Errorf("it answers %d", status)
		}
		lines, isMetrics, samples := bufio.NewScanner(body), false, 0
		for lines.Scan() {
			line := bytes.TrimSpace(lines.Bytes())
			isMetrics = isMetrics || sampleLine.Match(line)
			if end := bytes.IndexAny(line, "{ \t"); end > 0 && wanted[string(line[:end])] {
				if samples++; samples > mostSamples {
					return fmt.Errorf("it has more than %d of the series asked for", mostSamples)
				}
				kept.Write(line)
				kept.WriteByte('\n')
			}
		}
		if err := lines.Err(); err != nil && !errors.Is(err, bufio.ErrTooLong) {
			return err
		} else if err != nil || !isMetrics {
			return errors.New("it is not Prometheus text")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&kept)
	if err != nil {
		return nil, errors.New("it is not valid Prometheus text")
	}
	p := page{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			s := sample{map[string]string{}, m.GetUntyped().GetValue()}
			for _, label := range m.GetLabel() {
				s.labels[label.GetName()] = label.GetValue()
			}
			p[name] = append(p[name], s)
		}
	}
	return p, nil
}

// query runs an instant query.
func query(ctx context.Context, server string, header http.Header, promQL string) ([]sample, error) {
	var answer struct {
		Error string
		Data  struct {
			ResultType string
			Result     json.RawMessage
		}
	}
	address := strings.TrimSuffix(server, "/") + "/api/v1/query?query=" + url.QueryEscape(promQL)
	err := fetch(ctx, address, header, "application/json", func(status int, body io.Reader) error {
		if err := json.NewDecoder(body).Decode(&answer); err != nil || answer.Error != "" || status != http.StatusOK {
			return errors.New(strings.TrimSuffix(fmt.Sprintf("Prometheus answers %d: %s", status, humanize.Line(answer.Error, 150)), ": "))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if answer.Data.ResultType == "scalar" {
		answer.Data.Result = fmt.Appendf(nil, `[{"value":%s}]`, answer.Data.Result)
	}
	var vector []struct {
		Metric map[string]string
		Value  [2]json.RawMessage
	}
	if answer.Data.ResultType == "matrix" || json.Unmarshal(answer.Data.Result, &vector) != nil {
		return nil, errors.New("the query does not give an instant vector")
	}
	var samples []sample
	for _, v := range vector[:min(len(vector), mostSamples)] {
		if value, err := strconv.ParseFloat(strings.Trim(string(v.Value[1]), `"`), 64); err == nil {
			samples = append(samples, sample{v.Metric, value})
		}
	}
	return samples, nil
}
