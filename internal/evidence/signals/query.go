package signals

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/humanize"
)

// queryAnswer is the body of Prometheus's /api/v1/query.
type queryAnswer struct {
	Error string
	Data  struct {
		ResultType string
		Result     json.RawMessage
	}
}

// query runs an instant query.
func query(ctx context.Context, server string, header http.Header, promQL string) ([]sample, error) {
	var answer queryAnswer
	address := strings.TrimSuffix(server, "/") + "/api/v1/query?query=" + url.QueryEscape(promQL)
	err := fetch(ctx, address, header, "application/json", func(status int, body io.Reader) error {
		if err := json.NewDecoder(body).Decode(&answer); err != nil || answer.Error != "" || status != http.StatusOK {
			problem := fmt.Sprintf("Prometheus answers %d: %s", status, humanize.Line(answer.Error, 150))
			return errors.New(strings.TrimSuffix(problem, ": "))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return answer.samples()
}

// samples reads a vector, or a scalar as a vector of one.
func (a queryAnswer) samples() ([]sample, error) {
	result := a.Data.Result
	if a.Data.ResultType == "scalar" {
		result = fmt.Appendf(nil, `[{"value":%s}]`, result)
	}
	var vector []struct {
		Metric map[string]string
		Value  [2]json.RawMessage // a time, and a number in quotes
	}
	if a.Data.ResultType == "matrix" || json.Unmarshal(result, &vector) != nil {
		return nil, errors.New("the query does not give an instant vector")
	}
	var samples []sample
	for _, v := range vector[:min(len(vector), mostSamples)] {
		if value, err := strconv.ParseFloat(strings.Trim(string(v.Value[1]), `"`), 64); err == nil {
			samples = append(samples, sample{labels: v.Metric, value: value})
		}
	}
	return samples, nil
}
