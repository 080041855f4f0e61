package config

import (
	"maps"
	"slices"

	"github.com/probe/probe/internal/evidence/signals"
)

func topLevelKeys() keys {
	listenerTLS := func(description string) *schema {
		return mapping(description, keys{"cert!": scalar("A PEM certificate chain.", "${file:tls.crt}"), "key!": scalar("Its PEM key.", "${file:tls.key}")})
	}
	return keys{
		"journeys": listOf("What customers do.", mapping("A journey.", journeySettings().with(keys{
			"name!": scalar("Any printable text."), "steps!": defined("steps"), "service": scalar("The service that it tests. The default is the journey's name."),
			"cron":   scalar("Instead of every.", "*/5 9-17 * * MON-FRI"),
			"matrix": dictionary("Lists of values. Each combination becomes a journey, which reads them as ${matrix.NAME}."),
		}))),
		"defaults":      mapping("Settings for every journey.", journeySettings()),
		"file_defaults": mapping("Settings for the journeys of this file alone, on top of defaults.", journeySettings()),
		"shared_steps":  listOf("Steps that journeys take in with use.", mapping("A list of steps.", keys{"name!": scalar("What use calls it."), "steps!": defined("steps")})),
		"services":      listOf("What journeys test.", mapping("A service.", serviceKeys())),
		"notifiers":     listOf("Where alerts go.", mapping("A name, and one kind of destination.", notifierKeys())),
		"routes": listOf("Which alerts go to which notifiers. One that matches no route goes to all.", mapping("A route.", keys{
			"notifiers!": scalars("Who is told."), "services": scalars("Only these services."), "labels": dictionary("Only services with these labels."),
			"kinds": scalars("Only these kinds.", "availability", "safety", "monitor", "slo", "certificate"), "severities": scalars("Only these severities.", "critical", "warning"),
			"remind": scalar("How often to repeat an alert that nobody has acknowledged.", "30m"), "mention": scalars("Slack member or group ids.", "@here"),
		})),
		"maintenance": listOf("Windows in which failures page nobody.", mapping("A window.", keys{
			"name!": scalar("Shown on the status page."), "description": scalar("Shown on the status page."), "services": scalars("The default is all."),
			"start": scalar("When a single window begins.", "2027-01-31 22:00Z"), "cron": scalar("When a recurring window begins.", "0 23 * * SUN"),
			"end": scalar("When a single window ends."), "duration": scalar("Instead of end.", "2h"), "timezone": scalar("For start, end and cron.", "Europe/Berlin"),
		})),
		"controls": scalars("URLs outside your system. If they all fail too, probe blames its own network."),
		"heartbeat": either("A URL to call while journeys are running.", scalar(""),
			mapping("", keys{"url!": scalar("The URL."), "every": scalar("The default is 1m.", "1m")})),
		"location": scalar("Where this probe runs. It labels runs, metrics and alerts."),
		"listen": mapping("The listeners.", keys{
			"admin": scalar("Dashboard, API and metrics.", DefaultAdmin, "off"), "public": scalar("The status page.", DefaultPublic, "off"),
			"admin_token": scalar("Required if admin is not on loopback.", "${PROBE_ADMIN_TOKEN}"), "admin_url": scalar("How people reach the dashboard, for links in alerts."),
			"admin_tls": listenerTLS("Serves the admin listener over TLS."), "public_tls": listenerTLS("Serves the status page over TLS."),
		}),
		"storage": mapping("The database.", keys{
			"path": scalar("On a local disk.", "probe.db"), "keep_runs": scalar("How long passing runs are kept.", "7d"),
			"keep_failures": scalar("How long slow and failed runs are kept.", "90d"), "max_size": scalar("Beyond it, the oldest runs go early.", "2GiB"),
		}),
		"status_page": mapping("The look of the status page.", keys{
			"title": scalar("The default is Status."), "url": scalar("Its public address, for feeds."), "accent": scalar("A colour, in quotes.", "#2457d6"),
			"logo": scalar("The path of an image."), "links": listOf("Links for visitors.", mapping("A link.", keys{"name!": scalar("Its text."), "url!": scalar("Its address.")})),
		}),
		"metrics": mapping("What /metrics has.", keys{"per": scalar("With service, its journeys are added up, which makes far fewer series.", "journey", "service")}),
		"tracing": mapping("Traces.", keys{
			"url":  scalar("A link to a trace, with {trace_id} in it."),
			"otlp": mapping("Exports probe's own spans.", keys{"url!": scalar("An OTLP/HTTP collector.", "http://collector:4318"), "headers": dictionary("Sent with each export.")}),
		}),
	}
}

func journeySettings() keys {
	return keys{
		"every": scalar("The time between runs. The default is 1m.", "10s", "1m"), "timezone": scalar("For cron. The default is UTC.", "Europe/Berlin"),
		"jitter": scalar("The most by which a run is delayed. The default is 10%.", "10%", "2s"), "timeout": scalar("For the whole journey. The default is 10s.", "10s"),
		"connect_timeout": scalar("For name lookup and connecting.", "5s"), "tls_timeout": scalar("For the handshake.", "5s"),
		"slow": scalar("A run that passes but takes this long is slow.", "3s", "off"), "base_url": scalar("Put in front of step URLs that have no scheme."),
		"headers": dictionary("Sent with every step."), "allow_origins": scalars("Further origins that redirects and links may lead to."),
		"connections": scalar("Whether each run connects anew.", "new", "reuse"), "deadline_header": scalar("Carries the milliseconds left of timeout.", "X-Remaining-Ms"),
		"max_body": scalar("Decoded bytes read from one answer.", "4MiB"), "auth": defined("auth"),
		"vars": dictionary("Values set at the start of each run. They may hold templates."), "proxy": scalar("An http, https or socks5 URL. By default the environment decides.", "off"),
		"resolve": dictionary("Hosts, and the addresses to connect to instead."),
		"tls": mapping("Certificates.", keys{
			"ca": scalar("PEM certificates to trust instead of the system's.", "${file:ca.pem}"), "cert": scalar("A PEM client certificate.", "${file:client.pem}"),
			"key": scalar("Its PEM key.", "${file:client.key}"), "server_name": scalar("Asked for and verified in place of the journey's own host."),
			"insecure": scalar("Accepts any certificate.", "true"), "warn_days": scalar("How long before a certificate expires to warn.", "14", "off"),
		}),
		"alert": mapping("When failures open an incident.", keys{
			"tolerate": scalar("The share of failures that is noise.", "1%"), "consecutive": scalar("Instead of tolerate: this many failures in a row.", "3"),
			"confirm":  scalar("Whether a failure earns extra runs.", "true", "false"),
			"flapping": scalar("Whether an outage that soon returns continues its incident.", "on", "off"),
		}),
	}
}

func definitions() map[string]*schema {
	return map[string]*schema{
		"steps": listOf("The steps, in order.", mapping("An HTTP step, a step with one protocol's key, or use.", stepKeys())),
		"auth": either("Fills in the Authorization header.", scalar("", "off"), mapping("", keys{
			"basic":  mapping("Basic authentication.", keys{"user!": scalar("The user."), "password": scalar("The password.", "${PASSWORD}")}),
			"bearer": scalar("A token.", "${TOKEN}"),
			"oauth2": mapping("The client credentials grant.", keys{
				"token_url!": scalar("The token server."), "client_id!": scalar("The client."), "client_secret": scalar("Its secret.", "${CLIENT_SECRET}"),
				"scopes": scalars("The scopes to ask for."), "params": dictionary("Further parameters, such as audience."),
				"credentials_in": scalar("Where the id and secret go.", "header", "body"),
			}),
		})),
	}
}

func stepKeys() keys {
	return requestKeys().with(keys{
		"read_only": scalar("Why this writes nothing, in words."),
		"dry_run": mapping("A marker that tells the server not to write, and a proof that it did not.", keys{
			"header": dictionary("A marker."), "query": dictionary("A marker."), "form": dictionary("A marker."),
			"json":   dictionary("A marker, merged into the body."),
			"proof!": scalar("True only if the server wrote nothing.", "json.dry_run == true"),
			"verify": mapping("Runs before each dry run. A false expect means that something was written.", requestKeys()),
		}),
		"use":  scalar("The name of shared steps to put here."),
		"with": dictionary("Beside use: values that the shared steps read as ${with.NAME}."),
	})
}

// requestKeys are those of a step that needs no declaration.
func requestKeys() keys {
	return protocolKeys().with(keys{
		"name": scalar("The default is step N."), "url": scalar("A full URL, or a path under base_url."),
		"method": scalar("All but GET, HEAD and OPTIONS need dry_run or read_only.", "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"),
		"query":  dictionary("Query parameters."), "headers": dictionary("Headers, or gRPC metadata."), "auth": defined("auth"),
		"json": anything("A body, sent as JSON."), "form": dictionary("A body, sent as a form."), "body": scalar("A body, sent as it is."),
		"multipart": dictionary("A multipart form. An upload is {file} or {filename, content}, with an optional content_type."),
		"status":    scalars("The acceptable statuses. The default is 2xx.", "200", "3xx", "any"), "follow_redirects": scalar("The default is true.", "false"),
		"poll":        mapping("Repeats a step that cannot write.", keys{"until!": scalar("A CEL condition."), "every": scalar("The pause between tries.", "1s")}),
		"json_schema": anything("A JSON Schema that the body must meet, in place or from ${file:…}."),
		"expect":      scalars("CEL conditions that must all be true.", "json.price > 0"), "capture": dictionary("Names and CEL expressions, for later steps to read from vars."),
	})
}

func protocolKeys() keys {
	address, until := scalar("A host and port."), scalar("A CEL condition that ends the reading.")
	return keys{
		"graphql": mapping("A query may run; a mutation needs dry_run.", keys{
			"url!": scalar("The endpoint."), "query!": scalar("The document."), "variables": dictionary("They may hold templates."), "operation": scalar("One of several in the document."),
		}),
		"grpc": mapping("A health check, or a unary call.", keys{
			"address!": address, "plaintext": scalar("Without TLS.", "true"), "health": scalar("A service's name, or true for the whole server.", "true"),
			"method": scalar("Instead of health.", "shop.v1.Pricing/GetPrice"), "request": dictionary("The message's fields."),
			"descriptors": scalar("The path of a descriptor set. Without it, reflection is used."), "status": scalars("The acceptable codes.", "OK", "NOT_FOUND"),
		}),
		"websocket": mapping("Sending needs read_only.", keys{
			"url!": scalar("A ws or wss URL, or a path under base_url."), "subprotocols": scalars("Offered to the server."),
			"send": anything("Messages: texts, or mappings that are sent as JSON."), "until": until,
		}),
		"tcp": mapping("Sending needs read_only.", keys{"address!": address, "tls": scalar("With TLS.", "true"), "send": scalar("Text to send."), "until": until}),
		"tls": mapping("A handshake, which verifies the certificate.", keys{"address!": address}),
		"dns": mapping("A lookup.", keys{
			"name!": scalar("The whole name."), "type": scalar("The default is A.", "A", "AAAA", "CNAME", "MX", "NS", "PTR", "SRV", "TXT"),
			"server": scalar("The default is the system's first."), "tcp": scalar("Instead of UDP.", "true"), "rcode": scalar("The code expected.", "NXDOMAIN"),
		}),
	}
}

func serviceKeys() keys {
	return keys{
		"name!": scalar("Any printable text."), "labels": dictionary("For routes, search and Alertmanager."), "runbook": scalar("A link in alerts."), "dashboard": scalar("A link in alerts."),
		"max_concurrent": scalar("Runs in flight at once."), "depends_on": scalars("Services whose outage explains this one's."),
		"public": either("Puts it on the status page.", scalar("", "true"),
			mapping("", keys{"name": scalar("What customers call it."), "group": scalar("A heading."), "description": scalar("A line under its name.")})),
		"slo": mapping("An objective for scheduled runs.", keys{"target!": scalar("The share that must pass.", "99.9%"), "window": scalar("At most 90d.", "30d")}),
		"readiness": mapping("What its pods say of themselves.", keys{
			"min_ready": scalar("A share or a count.", "50%"), "at_risk_after": scalar("How long pods may be unready while journeys pass.", "2m"),
			"kubernetes": mapping("From a Service's EndpointSlices.", keys{
				"namespace": scalar("The default is the context's, or probe's own."), "service": scalar("The default is the name."),
				"kubeconfig": scalar("A path."), "context": scalar("One in the kubeconfig."),
			}),
			"http": mapping("From readiness endpoints.", keys{
				"urls!": scalars("One for each pod."), "every": scalar("The time between looks.", "5s"), "timeout": scalar("For each.", "2s"), "headers": dictionary("Sent with each."),
			}),
		}),
		"deadline": scalar("How long its callers wait, for probe audit.", "5s"), "dependency_timeouts": dictionary("How long it waits for what it calls, for probe audit."),
		"pods": either("Runs straight at its pods.", scalar("", "off"), mapping("", keys{
			"sample": scalar("How many are asked.", "5"), "port": scalar("The name or number of the customers' port."), "scheme": scalar("If not as the URL says.", "http", "https"),
			"steps": scalars("The steps that go to the pod."), "every": scalar("Also asks one pod at this interval."),
			"list": listOf("Pods outside Kubernetes.", either("", scalar("An address."), mapping("", keys{
				"address!": scalar("A host and port."), "name": scalar("The default is the address."), "readiness_url": scalar("Which of the readiness URLs is its own."),
				"version": scalar("As evidence."), "node": scalar("As evidence."), "zone": scalar("As evidence."),
			}))),
		})),
		"signals": listOf("Metrics to read when it has an incident.", mapping("A source, and a preset, a metric or a query.", keys{
			"urls": scalars("Metrics pages."), "port": scalar("Instead of urls: a port of each pod."), "path": scalar("With port.", "/metrics"),
			"prometheus": scalar("Instead of urls: a server, for a query."), "headers": dictionary("Sent with each request."), "every": scalar("The time between reads.", "10s"),
			"preset": scalar("Signals for a known kind of server.", slices.Sorted(maps.Keys(signals.Presets))...), "metric": scalar("A selector."), "query": scalar("PromQL."),
			"name": scalar("What alerts call it."), "per": scalar("A selector to divide by."), "rate": scalar("For a counter.", "true"), "by": scalar("A label to split by."),
			"above": scalar("A threshold.", "90%"), "below": scalar("A threshold."), "unit": scalar("How it is shown.", string(signals.Number), string(signals.Seconds), string(signals.Percent)),
		})),
	}
}

func notifierKeys() keys {
	return keys{
		"name!": scalar("What routes call it."),
		"slack": mapping("A bot token and a channel, or a webhook.", keys{
			"token": scalar("A bot token.", "${SLACK_BOT_TOKEN}"), "channel": scalar("With token, in quotes.", "#oncall"), "webhook_url": scalar("Instead of token.", "${SLACK_WEBHOOK_URL}"),
			"app_token": scalar("For buttons over Socket Mode."), "signing_secret": scalar("For buttons over HTTP."), "api_url": scalar("Instead of Slack's own."),
		}),
		"alertmanager": mapping("An Alertmanager cluster.", keys{"urls!": scalars("Every instance."), "headers": dictionary("Sent with each request.")}),
		"pagerduty":    mapping("Events API v2.", keys{"routing_key!": scalar("An integration key.", "${PAGERDUTY_KEY}"), "url": scalar("Instead of PagerDuty's own.")}),
		"webhook":      mapping("JSON to a URL of yours.", keys{"url!": scalar("The URL."), "secret": scalar("Signs each body."), "headers": dictionary("Sent with each request.")}),
	}
}
