package gatus

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

// endpoint turns one of Gatus's endpoints into a step.
type endpoint struct {
	draft   *draft.Draft
	journey *draft.Journey
	section *draft.Section
	step    *draft.Step
	// context has what stands for each [CONTEXT] path of a suite.
	context map[string]string

	// kind is dns, or the scheme as it is without TLS.
	kind string
	// query is the dns key of a lookup.
	query      *draft.Section
	secure     bool
	connection draft.Connection
	oauth2     *draft.OAuth2
	timeout    time.Duration
	// ipVersion is 4 or 6 if a ping is to use that alone.
	ipVersion int
}

var (
	withoutTLS   = map[string]string{"https": "http", "wss": "ws", "grpcs": "grpc", "tls": "tcp"}
	contextUse   = lazyregexp.New(`\[CONTEXT\]\.([\w.-]+)`)
	randomString = lazyregexp.New(`\[RANDOM_STRING_(\d+)\]`)
	errContext   = errors.New("it reads a [CONTEXT] value that nothing before it supplies, or a very long one")
)

// withContext fills in a suite's values.
func (e *endpoint) withContext(text string) (filled string, err error) {
	if e.context == nil {
		return text, nil
	}
	size := 0
	filled = contextUse.ReplaceAllStringFunc(text, func(use string) string {
		value, known := e.context[strings.TrimPrefix(use, "[CONTEXT].")]
		size += len(value)
		if !known || size > draft.LargestBody {
			err = errContext
			return ""
		}
		return value
	})
	return filled, err
}

func (e *endpoint) read() error {
	address, err := e.withContext(e.section.Text("url"))
	address = strings.TrimSpace(address)
	if err != nil {
		return err
	}
	scheme := draft.Scheme(address)
	e.kind = cmp.Or(withoutTLS[scheme], scheme)
	e.secure = withoutTLS[scheme] != ""
	switch {
	case address == "":
		return errors.New("it has no url")
	case e.section.Has("dns"):
		e.kind = "dns"
		e.query = e.section.Section("dns")
		e.secure = false
	case scheme == "" && draft.HasReference(address):
		e.kind = "http"
		e.step.Notef("the URL's scheme is in a variable, and is taken to be http or https")
	case slices.Contains([]string{"ssh", "udp", "sctp", "starttls"}, e.kind):
		return fmt.Errorf("probe has no %s step", strings.ToUpper(e.kind))
	}
	e.readClient(e.section.Section("client"))
	judged, err := e.readConditions()
	if err != nil {
		return err
	}
	target := strings.TrimPrefix(address[len(scheme):], "://")
	switch e.kind {
	case "http":
		return e.readHTTP(address, judged)
	case "ws":
		return e.readWebSocket(address, judged)
	case "dns":
		return e.readDNS(address, judged)
	case "icmp":
		return e.step.SetPing(target, e.ipVersion)
	case "grpc":
		return e.step.SetGRPCHealth(target, "", e.secure)
	case "tcp":
		body, err := e.body(judged)
		return cmp.Or(err, e.step.SetTCP(target, body, e.secure, judged.readsBody))
	}
	return errors.New("its url has no scheme that Gatus knows")
}

func (e *endpoint) readHTTP(address string, judged judgement) (err error) {
	s := e.step
	s.URL, s.Login, err = draft.ParseHTTP(address)
	if err != nil {
		return fmt.Errorf("its url is not usable: %w", err)
	}
	if !s.SetMethod(e.section.Settled("method")) {
		return errors.New("its method is not written out, or not one that probe sends")
	}
	body, err := e.body(judged)
	if err = cmp.Or(err, e.readHeaders()); err != nil {
		return err
	}
	s.GraphQL = e.section.Bool("graphql", false)
	if s.GraphQL {
		s.DefaultHeader("Content-Type", "application/json")
		encoded, _ := json.Marshal(map[string]string{"query": body}) // strings always encode
		body = string(encoded)
	}
	if s.Method == http.MethodHead && judged.readsBody {
		return errors.New("it reads the body of an answer to HEAD, which has none")
	}
	s.SetBody(body)
	e.journey.AllowUpgrade(s)
	return judged.setStatus(s)
}

func (e *endpoint) readWebSocket(address string, judged judgement) error {
	body, err := e.body(judged)
	send := []string{body}
	if body == "" {
		send = nil
		e.step.Notef("Gatus sends an empty message and waits for an answer; probe sends nothing, and waits only if a condition reads one")
	}
	err = cmp.Or(err, e.step.SetWebSocket(address, send), e.readHeaders())
	e.step.DefaultHeader("Origin", "http://localhost/") // as Gatus does
	return err
}

func (e *endpoint) readHeaders() error {
	for _, f := range e.section.Fields("headers") {
		value, err := e.withContext(f.Value)
		if err != nil {
			return err
		}
		e.step.AddHeader(f.Name, value)
	}
	return nil
}

func (e *endpoint) body(judged judgement) (string, error) {
	s := e.section
	body, err := e.withContext(s.Text("body"))
	for _, key := range []string{"name", "group", "url"} {
		placeholder := "[ENDPOINT_" + strings.ToUpper(key) + "]"
		if count := strings.Count(body, placeholder); count > 0 && count*len(s.Text(key)) > draft.LargestBody {
			return "", errors.New("its body is larger than 1 MiB")
		} else if count > 0 {
			body = strings.ReplaceAll(body, placeholder, s.Text(key))
		}
	}
	if e.kind != "http" && strings.Contains(body, "[LOCAL_ADDRESS]") {
		e.step.Losef("[LOCAL_ADDRESS] is not filled in, but sent as it stands")
	}
	if e.kind != "http" && body != "" && !judged.readsBody {
		e.step.Require("size(body) > 0") // Gatus waits for an answer to what it sends
	}
	return randomString.ReplaceAllStringFunc(body, func(placeholder string) string {
		const longest = 32
		length, _ := strconv.Atoi(randomString.FindStringSubmatch(placeholder)[1]) // too many digits give the most
		e.step.Notef("[RANDOM_STRING_n] becomes hexadecimal digits of a UUID, %d at most", longest)
		return draft.Template(fmt.Sprintf(`uuid().replace("-", "").substring(%d)`, longest-min(length, longest)))
	}), err
}

func (e *endpoint) readClient(client *draft.Section) {
	e.timeout = client.Duration("timeout")
	e.connection.Insecure = client.Bool("insecure", false)
	e.step.NoRedirects = client.Bool("ignore-redirect", false)
	client.Skip("store-cookies") // a run always does
	client.Loses("dns-resolver", "probe asks the system's; add a dns step, or give the address under resolve")
	e.ipVersion = map[string]int{"ip4": 4, "ip6": 6}[client.Text("network")]
	if e.ipVersion != 0 && e.kind != "icmp" {
		client.Notef("client.network is not carried over; Gatus heeds it for ICMP alone")
	}
	if proxy := client.Text("proxy-url"); proxy != "" {
		e.connection.Proxy = e.draft.Proxy(proxy, "", nil, client.Notes)
	}
	tls := client.Section("tls")
	tls.Skip("renegotiation") // probe always allows it
	if tls.Has("certificate-file") && tls.Has("private-key-file") {
		e.connection.Cert = draft.File(tls.Text("certificate-file"), client.Notes)
		e.connection.Key = draft.File(tls.Text("private-key-file"), client.Notes)
	}
	if client.Has("oauth2") {
		o := client.Section("oauth2")
		e.oauth2 = draft.NewOAuth2(o.Text("token-url"), o.Text("client-id"), o.Text("client-secret"), o.Texts("scopes"), client.Notes)
	}
	client.LoseRest()
}

func (e *endpoint) connectsLike(other *endpoint) bool {
	return reflect.DeepEqual(e.connection, other.connection) && reflect.DeepEqual(e.oauth2, other.oauth2)
}

// readStore makes captures of what a suite's endpoint stores.
func (e *endpoint) readStore() {
	stored := map[string]string{}
	for _, f := range e.section.Fields("store") {
		value, ok := e.operand(f.Value)
		name := draft.CaptureName(f.Name)
		if draft.IsIdentifier(f.Name) {
			name = f.Name
		}
		taken := slices.ContainsFunc(e.step.Capture, func(c draft.Field) bool { return c.Name == name })
		for path, stands := range e.context {
			taken = taken || path != f.Name && stands == draft.Captured(name)
		}
		if !ok || value.kind == literal || taken || value.readsBody && e.step.Method == http.MethodHead {
			delete(e.context, f.Name)
			e.step.Notef("store.%s is not carried over", f.Name)
			continue
		}
		if value.kind == milliseconds {
			value.code += ".getMilliseconds()"
		}
		e.step.Capture = append(e.step.Capture, draft.Field{Name: name, Value: value.code})
		stored[f.Name] = draft.Captured(name)
	}
	maps.Copy(e.context, stored)
}
