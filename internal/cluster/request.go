package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/formats/retryafter"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/outbound"
)

// These may stand wherever a namespace is asked for.
const (
	AllNamespaces = "*"
	// OwnNamespace is that of the kubeconfig's context, or of probe's pod.
	OwnNamespace = ""
)

const (
	pageSize = 500
	// answerWithin is the deadline of a request that is no watch, from when it is sent.
	answerWithin = 15 * time.Second
)

// Kind is a kind of object, such as {"networking.k8s.io", "v1", "ingresses"}. The core group is "".
type Kind struct{ Group, Version, Resource string }

// String is the name that kubectl and RBAC use.
func (k Kind) String() string { return strings.TrimSuffix(k.Resource+"."+k.Group, ".") }

// Query chooses objects of a kind. Labels and Fields are selectors, and may be empty.
type Query struct {
	Kind
	Labels, Fields string
}

func (q Query) parameters() url.Values {
	parameters := url.Values{}
	if q.Labels != "" {
		parameters.Set("labelSelector", q.Labels)
	}
	if q.Fields != "" {
		parameters.Set("fieldSelector", q.Fields)
	}
	return parameters
}

type request struct {
	lane                         lane
	method                       string
	kind                         Kind
	namespace, name, subresource string
	parameters                   url.Values
	contentType                  string
	body                         []byte
}

func (r request) isRead() bool { return r.method == "" }

// Get reads one object. Like each call below, it waits for its turn for as long as ctx allows, and is not repeated.
func Get[T any](ctx context.Context, c *Cluster, kind Kind, namespace, name string) (object T, err error) {
	if name == "" {
		return object, fmt.Errorf("get one of %s: it has no name", kind)
	}
	return call[T](ctx, c, request{lane: readLane, kind: kind, namespace: namespace, name: name})
}

// List reads all the objects that the query chooses, page by page.
func List[T any](ctx context.Context, c *Cluster, q Query, namespace string) (objects []T, err error) {
	_, err = eachPage(ctx, c, readLane, q, namespace, func(items []T) { objects = append(objects, items...) })
	return objects, err
}

// ListSome makes one request, for the first objects that the query chooses.
func ListSome[T any](ctx context.Context, c *Cluster, q Query, namespace string, most int) ([]T, error) {
	r := request{lane: readLane, kind: q.Kind, namespace: namespace, parameters: q.parameters()}
	r.parameters.Set("limit", strconv.Itoa(most))
	first, err := call[page[T]](ctx, c, r)
	return first.Items, err
}

// PatchStatus sends a JSON merge patch, such as {"status": {…}}, to an object's status.
func PatchStatus[T any](ctx context.Context, c *Cluster, kind Kind, namespace, name string, patch T) error {
	r := request{method: http.MethodPatch, kind: kind, namespace: namespace, name: name, subresource: "status"}
	return write(ctx, c, r, "application/merge-patch+json", patch)
}

// Create makes an object.
func Create[T any](ctx context.Context, c *Cluster, kind Kind, namespace string, object T) error {
	return write(ctx, c, request{method: http.MethodPost, kind: kind, namespace: namespace}, "application/json", object)
}

func write[T any](ctx context.Context, c *Cluster, r request, contentType string, body T) (err error) {
	r.lane = writeLane
	r.contentType = contentType
	r.body, err = json.Marshal(body)
	if err != nil {
		return fmt.Errorf("write to %s: %w", r.kind, err)
	}
	_, err = call[struct{}](ctx, c, r)
	return err
}

type page[T any] struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
		Continue        string `json:"continue"`
	} `json:"metadata"`
	Items []T `json:"items"`
}

// eachPage returns the version of the list, from which a watch can go on.
func eachPage[T any](ctx context.Context, c *Cluster, in lane, q Query, namespace string, take func([]T)) (version string, err error) {
	r := request{lane: in, kind: q.Kind, namespace: namespace, parameters: q.parameters()}
	r.parameters.Set("limit", strconv.Itoa(pageSize))
	for {
		next, err := call[page[T]](ctx, c, r)
		if err != nil {
			return "", err
		}
		if next.Metadata.ResourceVersion == "" {
			return "", fmt.Errorf("the answer is no list of %s; check the server's address in the kubeconfig", q.Kind)
		}
		take(next.Items)
		if next.Metadata.Continue == "" {
			return next.Metadata.ResourceVersion, nil
		}
		r.parameters.Set("continue", next.Metadata.Continue)
	}
}

func call[T any](ctx context.Context, c *Cluster, r request) (value T, err error) {
	conn, err := c.awaitTurn(ctx, r.lane)
	if err != nil {
		return value, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	answer, err := conn.send(ctx, r)
	if err != nil {
		return value, err
	}
	defer func() { _ = answer.Body.Close() }()
	if err := json.NewDecoder(answer.Body).Decode(&value); err != nil {
		return value, fmt.Errorf("read the API server's answer: %w", err)
	}
	return value, nil
}

// awaitTurn returns the connection on which one request may now be sent.
func (c *Cluster) awaitTurn(ctx context.Context, in lane) (*connection, error) {
	conn, err := c.connect()
	if err != nil {
		return nil, err
	}
	err = conn.limiter.wait(ctx, in)
	if errors.Is(err, context.DeadlineExceeded) && conn.limiter.isHoldingBack() {
		return nil, errThrottled
	}
	return conn, err
}

// send returns an answer only if it is a success.
func (conn *connection) send(ctx context.Context, r request) (*http.Response, error) {
	r.namespace = cmp.Or(r.namespace, conn.namespace)
	address, err := r.address(conn.server)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(r.body))
	if err != nil {
		return nil, outbound.WithoutURL(err)
	}
	req.Header.Set("Accept", "application/json")
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	answer, err := conn.client.Do(req)
	if err != nil {
		return nil, conn.unreachable(ctx, err)
	}
	if answer.StatusCode/100 == 2 {
		conn.limiter.answered()
		return answer, nil
	}
	defer func() { _ = answer.Body.Close() }()
	failure := statusOf(answer)
	conn.learnFrom(failure, retryafter.Wait(answer.Header, longestPause))
	return nil, r.explain(failure, answer.Header)
}

func (conn *connection) unreachable(ctx context.Context, err error) error {
	conn.suspect.Store(true)
	switch {
	case host.IsLack(err):
		return host.From(ctx).Blame(err)
	case errors.Is(err, context.DeadlineExceeded):
		return ErrNoAnswer
	}
	return fmt.Errorf("cannot reach the API server: %w", outbound.WithoutURL(err))
}

func (conn *connection) learnFrom(failure status, retryAfter time.Duration) {
	switch {
	case failure.Code == http.StatusUnauthorized:
		conn.suspect.Store(true)
	case failure.isAboutOneKind():
	case failure.Code == http.StatusTooManyRequests, failure.Code == http.StatusServiceUnavailable && retryAfter > 0:
		conn.limiter.pushedBack(retryAfter)
	case failure.Code < http.StatusInternalServerError:
		conn.limiter.answered()
	}
}

func (r request) address(server *url.URL) (string, error) {
	for _, name := range []string{r.namespace, r.name} {
		if name == "." || name == ".." || strings.ContainsAny(name, "/%") {
			return "", fmt.Errorf("%q is not a name in Kubernetes", name)
		}
	}
	address := server.JoinPath("apis", r.kind.Group, r.kind.Version)
	if r.kind.Group == "" {
		address = server.JoinPath("api", r.kind.Version)
	}
	if r.namespace != AllNamespaces {
		address = address.JoinPath("namespaces", r.namespace)
	}
	address = address.JoinPath(r.kind.Resource, r.name, r.subresource)
	address.RawQuery = r.parameters.Encode()
	return address.String(), nil
}
