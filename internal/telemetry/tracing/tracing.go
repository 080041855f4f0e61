// Package tracing exports runs over OTLP, as the parents of the spans that their requests caused.
package tracing

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/outbound"
	"github.com/probe/probe/internal/version"
)

// Options locates an OTLP/HTTP collector. A URL without a path gets /v1/traces.
type Options struct {
	URL    *url.URL
	Header http.Header
}

// Exporter sends spans in batches from a bounded queue, and drops them when that is full.
type Exporter struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer

	mu  sync.Mutex // held while ids is in use
	ids givenIDs
}

// givenIDs makes the SDK use the ids that the requests have already carried.
type givenIDs struct {
	trace checks.TraceID
	step  int
}

func (g *givenIDs) NewIDs(context.Context) (trace.TraceID, trace.SpanID) {
	return trace.TraceID(g.trace), g.trace.SpanID(-1)
}

func (g *givenIDs) NewSpanID(context.Context, trace.TraceID) trace.SpanID {
	return g.trace.SpanID(g.step)
}

// New sends nothing yet. onError is told when an export fails.
func New(ctx context.Context, options Options, onError func(error)) (*Exporter, error) {
	client, err := otlptracehttp.New(ctx, options.forClient()...)
	if err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { onError(outbound.WithoutURL(err)) }))
	e := &Exporter{}
	service := resource.NewSchemaless(attribute.String("service.name", "probe"), attribute.String("service.version", version.Number()))
	e.provider = sdk.NewTracerProvider(
		sdk.WithBatcher(client),
		sdk.WithIDGenerator(&e.ids),
		sdk.WithSampler(sdk.AlwaysSample()),
		sdk.WithResource(service),
	)
	e.tracer = e.provider.Tracer("probe")
	return e, nil
}

// forClient passes the URL's credentials and query separately, because the OTLP client keeps only its host and path.
func (o Options) forClient() []otlptracehttp.Option {
	address := url.URL{Scheme: o.URL.Scheme, Host: o.URL.Host, Path: o.URL.Path}
	if address.Path == "" || address.Path == "/" {
		address.Path = "/v1/traces"
	}
	headers := map[string]string{}
	if user := o.URL.User; user != nil {
		password, _ := user.Password()
		headers["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
	}
	for name := range o.Header {
		headers[name] = o.Header.Get(name)
	}
	options := []otlptracehttp.Option{otlptracehttp.WithEndpointURL(address.String()), otlptracehttp.WithHeaders(headers)}
	if o.URL.RawQuery != "" {
		client := &http.Client{Transport: withQuery(o.URL.RawQuery), Timeout: 10 * time.Second}
		options = append(options, otlptracehttp.WithHTTPClient(client))
	}
	return options
}

// withQuery adds a query to the first request of an export. The client's errors therefore never show it.
type withQuery string

func (query withQuery) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if req.Response == nil { // a redirect says its own query
		req.URL.RawQuery = string(query)
	}
	return outbound.Client{}.Do(req)
}

// Export queues a span for the run and one for each step.
func (e *Exporter) Export(r checks.Result) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ids.trace = r.TraceID
	synthetic := attribute.String("user_agent.synthetic.type", "test")
	ctx, run := e.tracer.Start(context.Background(), r.Journey, trace.WithTimestamp(r.StartedAt), trace.WithAttributes(synthetic,
		attribute.String("probe.outcome", string(r.Outcome)), attribute.String("probe.trigger", string(r.Trigger)),
		attribute.String("probe.location", r.Location), attribute.String("probe.target", r.Target)))
	at := r.StartedAt
	for i, step := range r.Steps {
		e.ids.step = i
		_, span := e.tracer.Start(ctx, step.Name, trace.WithTimestamp(at), trace.WithSpanKind(trace.SpanKindClient),
			trace.WithAttributes(synthetic, attribute.String("url.template", step.URL)))
		if step.IsHTTP() {
			span.SetAttributes(attribute.String("http.request.method", step.Method))
		} else {
			span.SetAttributes(attribute.String("network.protocol.name", strings.ToLower(step.Method)))
		}
		if step.Status != 0 {
			span.SetAttributes(attribute.Int("http.response.status_code", step.Status))
		}
		if r.Failure != nil && i == len(r.Steps)-1 {
			span.SetAttributes(attribute.String("error.type", string(r.Failure.Class)))
			span.SetStatus(codes.Error, r.Failure.Message)
			run.SetStatus(codes.Error, r.Failure.Message)
		}
		at = at.Add(step.Duration)
		span.End(trace.WithTimestamp(at))
	}
	run.End(trace.WithTimestamp(r.StartedAt.Add(r.Duration)))
}

// Close sends what is queued, until ctx ends.
func (e *Exporter) Close(ctx context.Context) error { return e.provider.Shutdown(ctx) }
