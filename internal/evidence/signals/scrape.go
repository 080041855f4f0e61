package signals

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/probe/probe/internal/lazyregexp"
)

// page is the wanted part of a metrics page, by metric.
type page map[string][]sample

var sampleLine = lazyregexp.New(`^[a-zA-Z_:][\w:]*(\{.*\})?\s+[-+\d.NI]`)

// sampleHead is a sample's name, labels and value. A label's value may hold any character.
var sampleHead = lazyregexp.New(`^[^{\s]+\s*(\{([^"}]|"([^"\\]|\\.)*")*\})?\s*[^\s#]+`)

// upToValue drops a sample's timestamp and exemplar. OpenMetrics writes them in a way that the parser refuses.
func upToValue(line []byte) []byte {
	if head := sampleHead.Compiled().Find(line); head != nil {
		return head
	}
	return line
}

// scrape reads a metrics page. It parses only the wanted lines, so that a page of a hundred thousand series costs
// little, and a malformed line elsewhere does no harm.
func scrape(ctx context.Context, address string, header http.Header, wanted map[string]bool) (page, error) {
	var kept bytes.Buffer
	err := fetch(ctx, address, header, "text/plain;version=0.0.4", func(status int, body io.Reader) error {
		if status != http.StatusOK {
			return fmt.Errorf("it answers %d", status)
		}
		return copyWantedLines(&kept, body, wanted)
	})
	if err != nil {
		return nil, err
	}
	return parsePage(&kept)
}

func copyWantedLines(kept *bytes.Buffer, body io.Reader, wanted map[string]bool) error {
	isMetrics := false
	samples := 0
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		isMetrics = isMetrics || sampleLine.Match(line)
		nameEnd := bytes.IndexAny(line, "{ \t")
		if nameEnd <= 0 || !wanted[string(line[:nameEnd])] {
			continue
		}
		samples++
		if samples > mostSamples {
			return fmt.Errorf("it has more than %d of the series asked for", mostSamples)
		}
		kept.Write(upToValue(line))
		kept.WriteByte('\n')
	}
	err := lines.Err()
	if errors.Is(err, bufio.ErrTooLong) || err == nil && !isMetrics {
		return errors.New("it is not Prometheus text")
	}
	return err
}

// parsePage is given no TYPE lines, so every sample is untyped.
func parsePage(text io.Reader) (page, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(text)
	if err != nil {
		return nil, errors.New("it is not valid Prometheus text")
	}
	p := page{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			s := sample{labels: map[string]string{}, value: m.GetUntyped().GetValue()}
			for _, label := range m.GetLabel() {
				s.labels[label.GetName()] = label.GetValue()
			}
			p[name] = append(p[name], s)
		}
	}
	return p, nil
}
