package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// resourceKeys is all that a resource may have, by what an error calls the mapping. A key that is not here is refused, so a
// new key stays out of resources until someone has asked what it lets one team do to another, or to probe.
var resourceKeys = map[string][]string{
	"a journey": {
		"matrix", "service", "steps", "cleanup", "base_url", "allow_origins", "headers", "vars", "max_body", "deadline_header",
		"connections", "addresses", "timeout", "connect_timeout", "tls_timeout", "slow", "auth", "tls", "every", "cron", "timezone",
		"jitter", "alert",
	},
	"alert":  {"tolerate", "consecutive", "confirm", "flapping"},
	"auth":   {"basic", "bearer", "oauth2", "digest"},
	"basic":  {"user", "password"},
	"digest": {"user", "password"},
	"oauth2": {"token_url", "client_id", "client_secret", "scopes", "params", "credentials_in"},
	// A journey's certificates and a step's handshake have one name.
	"tls": {"ca", "cert", "key", "server_name", "insecure", "warn_days", "address"},

	"a step":  slices.Concat(requestKeys, declarationKeys, []string{"browser"}),
	"verify":  slices.Concat(requestKeys, declarationKeys),
	"dry_run": {"header", "query", "form", "json", "proof", "verify"},
	"poll":    {"until", "every"},
	"a part":  {"content", "filename", "content_type"},

	"graphql":   {"url", "query", "variables", "operation"},
	"grpc":      {"address", "method", "health", "plaintext", "request", "status"},
	"websocket": {"url", "subprotocols", "send", "until"},
	"tcp":       {"address", "send", "tls", "until"},
	"dns":       {"name", "type", "server", "tcp", "rcode"},
	"ping":      {"host"},

	"browser":   {"url", "viewport", "do", "requests"},
	"a request": {"name", "method", "url", "operation", "form", "stop", "status", "expect", "capture", "read_only", "dry_run", "undone_by"},
	"an action": {"click", "fill", "select", "check", "hover", "see", "press", "goto"},
	"click":     locatorKeys,
	"fill":      locatorKeys,
	"select":    locatorKeys,
	"check":     locatorKeys,
	"hover":     locatorKeys,
	"see":       locatorKeys,
}

var (
	requestKeys = []string{
		"name", "method", "url", "query", "headers", "auth", "follow_redirects", "json", "form", "body", "multipart", "status",
		"json_schema", "expect", "capture", "poll", "graphql", "grpc", "websocket", "tcp", "tls", "dns", "ping",
	}
	declarationKeys = []string{"read_only", "dry_run", "undone_by", "proof"}
	locatorKeys     = []string{"role", "name", "label", "text", "test_id", "css", "value"}
)

// keptFromResources has the keys that resources are denied on purpose, and what to do instead.
var keptFromResources = map[string]string{
	"proxy":       "it would lead to hosts that probe cannot check, so remove it",
	"resolve":     "name the Service itself, and give it a Host header or tls.server_name if it needs one",
	"locations":   "a resource runs wherever a probe follows its cluster, so remove it",
	"check_in":    "a job's check-ins belong in probe's own config",
	"use":         "shared steps belong to probe's own config, so write the steps here",
	"with":        "shared steps belong to probe's own config, so write the steps here",
	"file":        "probe's files are not its to read, so give the text as content",
	"descriptors": "probe's files are not its to read, so turn on reflection in the server",
}

// refusalOf says why the tenant may not have a key of a mapping, or is "".
func (t *tenant) refusalOf(mapping, key string) string {
	if !slices.Contains(resourceKeys[mapping], key) {
		return "a resource cannot have " + key + "; " + cmp.Or(keptFromResources[key], "it works only in probe's own config")
	}
	limit := ""
	switch {
	case key == "dry_run" && !t.dryRuns:
		limit = "dry_runs"
	case key == "undone_by" && !t.undo:
		limit = "undo"
	case key == "browser" && !t.browsers:
		limit = "browsers"
	default:
		return ""
	}
	return fmt.Sprintf("the resources of %s cannot have %s; remove it, or ask whoever runs probe for kubernetes.limits.%s",
		t.namespace, key, limit)
}

// isRefused reports a key that a resource has and must not. It is true for every such key, also if it is absent.
func (o *object) isRefused(key string) bool {
	if o.tenant == nil {
		return false
	}
	refusal := o.tenant.refusalOf(o.what, key)
	if refusal == "" {
		return false
	}
	for _, e := range o.members {
		if e.key == key {
			e.name.spoilf("%s", refusal)
			o.spoiled[e.node] = true
			o.spoiled[o.node] = true
			o.tenant.isIncomplete = true
		}
	}
	return true
}

// resourceExamples leaves out the examples that name a variable or a file.
func resourceExamples(examples []string) []string {
	return slices.DeleteFunc(slices.Clone(examples), func(example string) bool { return strings.Contains(example, "${") })
}
