package diagnosis

import (
	"net/http"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/difference"
	"github.com/probe/probe/internal/formats/outline"
	"github.com/probe/probe/internal/lazyregexp"
)

// serverSays quotes the server's own words. They are a cause if they say more than that the request failed.
func serverSays(f Facts) []statement {
	return f.commonest(func(r checks.Result) []statement {
		if madeByProxy(r) {
			return nil
		}
		said := wordsOfServer(r)
		a := answerOf(r)
		weight := outline.Weigh(said, f.Deploys.Service, r.Journey, culprit(r).Name, pathOf(culprit(r).URL))
		if weight == outline.Vague {
			return nil
		}
		text := "the server says " + quoted(said) + portHint(said)
		if classOf(r) == checks.ClassAuth {
			text = "the token server says " + quoted(said)
		}
		// Words of few parts are a reason when they turn down the request itself, as "Bad currency" does.
		refusesRequest := hasErrorStatus(r) && a.Status < http.StatusInternalServerError
		// With no pass to compare, a page's alert or a slow run's error may always have been there.
		mayBeUsual := passOf(r) == nil && !hasErrorStatus(r) && (a.Text != "" || r.Failure == nil)
		if mayBeUsual || weight == outline.Slight && !refusesRequest {
			return described("server_says", text)
		}
		return found("server_says", text)
	})
}

// pathOf leaves out the host, whose words say nothing of what was asked.
func pathOf(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	_, path, _ := strings.Cut(rest, "/")
	return path
}

func wordsOfServer(r checks.Result) string {
	return difference.NewWords(classOf(r), answerOf(r), passOf(r))
}

var (
	portInError = lazyregexp.New(`(?:[\w\]]:|port )(\d{4,5})\b`)
	usualPorts  = map[string]string{
		"1433": "SQL Server", "1521": "Oracle", "3306": "MySQL", "5432": "PostgreSQL", "5672": "RabbitMQ", "6379": "Redis",
		"6432": "PgBouncer", "9042": "Cassandra", "9092": "Kafka", "9200": "Elasticsearch", "11211": "memcached", "27017": "MongoDB",
	}
)

// portHint names the program that usually has the port which an error gives.
func portHint(said string) string {
	match := portInError.FindStringSubmatch(said)
	if match == nil {
		return ""
	}
	program := usualPorts[match[1]]
	if program == "" || strings.Contains(strings.ToLower(said), strings.ToLower(program)) {
		return ""
	}
	return "; " + match[1] + " is the usual port of " + program
}
