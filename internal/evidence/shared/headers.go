package shared

import (
	"slices"
	"strings"
	"unicode"

	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// No test can tell a cause from what follows from an error, since both go with every failure. So this file reads what a
// header is about from the words in its name.

// topic is what a header is about.
type topic int

const (
	unknown topic = iota
	// ignored headers describe one answer: its body, its outcome, its timing, or how it may be used.
	ignored
	// release and source headers say what software answered, and where.
	release
	source
	// The value of a serial header is new in each answer, though a part of it may name a place.
	serial
	cache
	software
	cookies
)

func (t topic) namesAnswerer() bool { return t == release || t == source }

// topics is searched in order. The first row with a word of the header's name decides.
var topics = []struct {
	topic
	words []string
}{
	{cookies, strings.Fields("cookie")},
	{ignored, strings.Fields(`content control policy security options protection connection transfer keep vary pragma allow accept
		link location refresh upgrade trailer alt nel report reporting robots authenticate authorization token csrf xsrf nonce signature
		etag digest hash checksum date time timing timer timestamp modified expires age ttl duration runtime latency elapsed ms
		retry limit ratelimit remaining reset quota count total size length hits attempt attempts overloaded mitigated
		error errors errortype errorcode exception fault fail failed failure warning message reason detail details`)},
	{cache, strings.Fields("cache")},
	{ignored, strings.Fields("status code result outcome response success")},
	{serial, strings.Fields("ray request requestid req trace traceid traceparent tracestate span correlation transaction ref session")},
	{release, strings.Fields(`version ver release build revision rev commit sha git deploy deployment image slot track color colour
		canary variant experiment feature features flag flags`)},
	{software, strings.Fields("powered")},
	{source, strings.Fields(`via served server host hostname backend upstream origin instance pod node machine worker replica shard cell
		cluster pool region zone az dc datacenter datacentre colo pop edge env environment stack bucket cohort tenant`)},
}

var rowOf = func() map[string]int {
	rows := map[string]int{}
	for at, row := range topics {
		for _, word := range row.words {
			rows[word] = at
		}
	}
	return rows
}()

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func topicOf(name string) topic {
	if name == "server" {
		return software
	}
	first := len(topics)
	for _, word := range wordsOf(name) {
		if row, listed := rowOf[word]; listed {
			first = min(first, row)
		}
	}
	if first == len(topics) {
		return unknown
	}
	return topics[first].topic
}

var (
	// An id has a long run of letters and digits with a digit well inside, or is a UUID.
	id          = lazyregexp.New(`[[:alnum:]]{11}\d|\d[[:alnum:]]{11}|[[:xdigit:]]{8}-[[:xdigit:]]{4}-`)
	figure      = lazyregexp.New(`^[-+\d.,/ ]+(ms|s|%)?$`)
	instant     = lazyregexp.New(`\d\d:\d\d:\d\d`)
	errorStatus = lazyregexp.New(`(^|[/ =])[45]\d\d($|[ ;,])`)
	cookieName  = lazyregexp.New(`(?:^|,)\s*([\w.-]+)=`)
)

const (
	longestValue = 80
	mostParts    = 8
)

// What a server says in the place of a name when it has failed, and what probe says in the place of a secret.
var (
	failureWords = strings.Fields("error failed failure exception denied timeout unavailable fallback nosrv " + secret.Hidden)
	noNames      = []string{"", "-", "none", "null", "unknown", "fail"}
)

// tellsOfFailure reports a value that only says, in its own way, that the request has failed.
func tellsOfFailure(value string, about topic) bool {
	value = strings.ToLower(value)
	return slices.Contains(noNames, value) || !about.namesAnswerer() && errorStatus.MatchString(value) ||
		slices.ContainsFunc(failureWords, func(word string) bool { return strings.Contains(value, word) })
}

// isName reports whether a header's value could name something that several answers have in common.
func isName(value string, about topic) bool {
	if len(value) > longestValue || tellsOfFailure(value, about) {
		return false
	}
	return about.namesAnswerer() || !id.MatchString(value) && !figure.MatchString(value) && !instant.MatchString(value)
}

// partsOf returns the pieces of a value that may recur, such as a host in Via, or the data centre at the end of a ray id.
func partsOf(value string, about topic) []string {
	if tellsOfFailure(value, about) || instant.MatchString(value) {
		return nil
	}
	items := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ,;|()\"", r) })
	pieces := strings.FieldsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	var parts []string
	for _, part := range slices.Concat(items, pieces) {
		// Within an id, only what is not hexadecimal can be a name.
		isOfID := about == serial && strings.Trim(part, "0123456789abcdefABCDEF-") == ""
		if part != value && len(part) > 2 && !isOfID && isName(part, unknown) && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return parts[:min(len(parts), mostParts)]
}

// cacheState returns HIT or STALE if the answer came from a cache. A miss says nothing, since errors are seldom cached.
func cacheState(value string) []string {
	for _, state := range []string{"stale", "hit"} {
		if slices.Contains(wordsOf(value), state) {
			return []string{strings.ToUpper(state)}
		}
	}
	return nil
}

func cookieNames(header string) []string {
	var names []string
	for _, match := range cookieName.FindAllStringSubmatch(header, mostParts) {
		names = append(names, match[1])
	}
	return names
}
