package outline

import (
	"slices"
	"strings"
	"unicode"

	"github.com/probe/probe/internal/lazyregexp"
)

// Weight is how much the words of an error say.
type Weight int

// The weights.
const (
	// Vague words say no more than a status does: "Something went wrong. Please try again later."
	Vague Weight = iota
	// Slight words name what failed, and no reason: "Could not load the cart."
	Slight
	// Specific words say several things that a stock phrase would not.
	Specific
	// Telling words give a reason, or name a part that failed: "connection refused", "the database is down".
	Telling
)

func set(list string) map[string]bool {
	all := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		all[word] = true
	}
	return all
}

var (
	// failureWords say that something failed, and not why.
	failureWords = set(`error errors err exception fail fails failed failing failure fault fatal unavailable unable cannot cant couldnt
		not no invalid bad wrong down timeout timed denied forbidden unauthorized unauthorised unauthenticated unknown unexpected problem
		problems issue issues trouble unprocessable unhandled uncaught broken didnt doesnt isnt wasnt offline panic unhealthy degraded
		incorrect rejected aborted cancelled canceled conflict gone many large blocked lost closed`)
	// fillerWords are the rest of what stock phrases and statuses are made of.
	fillerWords = set(`a about access action admin administrator after again all allowed already am an and another any api apologies
		apologise apologize app application are as at available aware back be been before being bit browser but by call can check client
		code come complete completed condition contact content continue continues could currently customer details did difficulties do does
		during either encountered end entity execute executing execution exist exists experiencing few fix fixing for found from fulfill
		fulfilling gateway general generic get go going got had handle handling happened has have having help here home homepage how http i
		id if implemented in inconvenience information internal into investigating is it its just know later let like load loading log
		logged logs look looking looks may me media message method minute minutes moment moments more much my need notified now
		occurred of oh ok on oops operation or our ours out owner page patience perform persists please possible prevented process
		processing quite re reach received ref reference refresh reload report request requested requests resolve resource respond response
		result retry return returned right runtime seconds see seems server servers service services shop shortly should side site so some
		something soon sorry status store support system team technical temporarily temporary thank thanks that the their there theres
		this time to too trace correlation try trying type uh unsuccessful up upstream url us very wait was we website well went were weve
		what when while whoops will with working would yet you your youre nginx apache openresty blank true false
		right engineers apology cause caused due took taking long longer expected handled properly correctly successfully
		add create data display endpoint engineering fetch find incident item items list new place ready record reported retrieve save
		show submit update web
		ein fehler ist aufgetreten interner serverfehler bitte versuchen sie es später erneut une erreur est survenue interne du serveur
		veuillez réessayer plus tard se ha producido ocurrido un interno del servidor algo salió mal`)
	// foreignErrorWords mean "error". Beside one, a few words that are not known are most likely a stock phrase.
	foreignErrorWords = set(`fehler erreur erro errore fout fel fejl feil virhe błąd chyba hiba hata
		kesalahan lỗi ошибка помилка`)
	// reasonWords give a reason by themselves.
	reasonWords = set(`refused upgrading unreachable expired exhausted exceeded exceeds maintenance deadlock deadlocked suspended
		revoked disabled deactivated readonly corrupt corrupted malformed undefined nil overloaded overflow quota insufficient
		deprecated retired sunset discontinued unsupported mismatch throttled throttling locked violates violation segfault oom
		misconfigured untrusted evicted decommissioned unpaid overdue incompatible saturated starved misconf clusterdown sqlstate`)
	// partWords name a part of a system or of a request. They give a reason beside a word of failure.
	partWords = set(`database db sql sqlite postgres postgresql mysql mariadb mongo mongodb redis memcached cache elasticsearch
		opensearch kafka rabbitmq broker queue disk space memory heap file files directory filesystem volume storage bucket socket
		connection connections connect pool thread threads worker workers dns hostname certificate tls ssl handshake token key signature
		secret credentials password permission permissions license licence subscription billing config configuration variable flag
		migration migrations table column relation schema index shard shards replica primary leader quorum cluster transaction lock
		query field parameter argument header property properties module class function template version region route circuit breaker
		dependency provider vault ldap smtp rate clock stock limit capacity deployment`)
	// stateWords are words of failure beside a part, and harmless elsewhere.
	stateWords = set(`full missing required open reached read removed pending stale null empty lag mismatched low starting shutting`)
	// outWords say that something which has a name does not answer.
	outWords  = set(`unavailable down offline timeout timed unhealthy unresponsive responding healthy`)
	wellWords = set(`0 ok none null nil false success successful noerror noerrors na`)

	// stockPhrases are on error pages whatever the reason for the error. Each voids the rest of its sentence.
	stockPhrases = []string{
		"either the server is overloaded", "maintenance downtime or capacity", "temporary overload", "misconfiguration and was unable",
		"no explicit mapping for", "whitelabel", "have permission to access", "have the permission to access",
		"could not verify that you", "might have been removed", "might be too much traffic", "may be down", "might be down",
		"may be temporarily", "might be temporarily", "may have moved", "may have been", "full stack trace of",
		"did not find a current representation", "custom error settings", "server-side exception", "client-side exception",
		"check your", "clear your", "quote this", "quote the", "include this", "mention this", "file not found\n",
		"does not contain the requested", "javascript is", "cookies are", "forgot",
	}
	// apology marks words that were written for customers, and are long only to be kind.
	apology = lazyregexp.New(`(?i)\b(we|our|us|sorry|oops|whoops)\b`)
	// callThatFailed matches an error that gives the address of another server.
	callThatFailed = lazyregexp.New(`(?i)(https?://|\w:\d{4,5}\b)\S*.{0,40}(timeout|timed out|deadline|\bEOF\b|\b50\d\b)`)
	// machineWords are written by programs and not by people: the name of an errno or of an exception.
	machineWords = lazyregexp.New(`\bE(CONN[A-Z]+|NOTFOUND|TIMEDOUT|HOSTUNREACH|NETUNREACH|NOSPC|MFILE|NOMEM|ACCES|NOENT|PIPE|ROFS|` +
		`AI_AGAIN|ADDR[A-Z]+)\b|\bORA-\d|[a-z](Exception|Error)\b(: | at | in |$)|` +
		`(?i:no (such|space left|available|free) |out of (memory|range|bounds)|\b(by zero|too many \w+s)\b|connection reset|` +
		`reset by peer|socket hang up|unknown host|in your (country|region)|(returned|answered|responded).{0,20}\b[45]\d\d\b)`)
	// serviceWords name a part if a name goes with them, as in "inventory service" or "payment gateway".
	serviceWords = set(`service api gateway upstream backend`)
)

// words splits a text into words in lower case, also where they are written as oneWord or ONE_WORD.
func words(text string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range text {
		switch {
		case r == '\'' || r == '’':
			continue
		case !unicode.IsLetter(r):
			r = ' '
		case unicode.IsUpper(r) && unicode.IsLower(last):
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.Fields(spaced.String())
}

// Weigh says how much the words of an error say. It knows English, and takes other languages by their number of words.
// own is the names of what was asked, such as the journey and its URL. To repeat those is to say nothing.
func Weigh(text string, own ...string) Weight {
	if text == "" {
		return Vague
	}
	text = text[:min(len(text), 2*longestError)]
	if plainName(text) == "deadlineexceeded" { // the name of a status in gRPC
		return Vague
	}
	ownWords := map[string]bool{}
	for _, word := range words(strings.Join(own, " ")) {
		ownWords[strings.TrimSuffix(word, "s")] = !partWords[word] && !reasonWords[word]
	}
	isContent := func(word string) bool {
		return len(word) > 1 && !failureWords[word] && !fillerWords[word] && !ownWords[strings.TrimSuffix(word, "s")]
	}
	weight := Vague
	for sentence := range strings.SplitSeq(text, ". ") {
		weight = max(weight, weighSentence(words(withoutStock(sentence)), isContent))
	}
	switch {
	case weight == Telling:
	case weight > Vague && machineWords.MatchString(text), strings.Contains(text, ":") && callThatFailed.MatchString(text):
		return Telling
	case weight == Specific && apology.MatchString(text):
		return Slight
	}
	return weight
}

// withoutStock leaves out a stock phrase, and ids and addresses.
func withoutStock(sentence string) string {
	lower := asciiLower(sentence) + "\n"
	for _, phrase := range stockPhrases {
		if at := strings.Index(lower, phrase); at >= 0 && at < len(sentence) {
			sentence = sentence[:at]
		}
	}
	parts := strings.FieldsFunc(sentence, func(r rune) bool { return strings.ContainsRune(" [(=,", r) })
	parts = slices.DeleteFunc(parts, func(part string) bool {
		return strings.ContainsAny(part, "@0123456789") || strings.Contains(part, "://")
	})
	return strings.Join(parts, " ")
}

func weighSentence(all []string, isContent func(string) bool) Weight {
	const several = 3
	var content int
	var hasReason, hasPart, hasFailure, namesWhatIsOut, isForeign bool
	for i, word := range all {
		if isContent(word) {
			content++
		}
		besideName := i > 0 && isContent(all[i-1]) || word == "upstream" && i+1 < len(all) && isContent(all[i+1])
		hasReason = hasReason || reasonWords[word]
		hasPart = hasPart || partWords[word] || serviceWords[word] && besideName
		hasFailure = hasFailure || failureWords[word] && word != "no" || stateWords[word]
		isForeign = isForeign || foreignErrorWords[word]
		namesWhatIsOut = namesWhatIsOut || outWords[word]
	}
	switch {
	case content == 0:
		return Vague
	case hasReason, hasPart && hasFailure:
		return Telling
	case isForeign && content < 2*several:
	case content >= several, namesWhatIsOut:
		return Specific
	}
	return Slight
}

// asciiLower keeps every byte in its place, which strings.ToLower does not.
func asciiLower(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] = b + 'a' - 'A'
		}
	}
	return string(lower)
}

// isAboutFailure tells "Payments are unavailable" from "Your trial has expired" and other notices of a healthy page.
func isAboutFailure(text string) bool {
	return soundsLikeMachine(text) || slices.ContainsFunc(words(text), func(word string) bool {
		return failureWords[word] && word != "no" && word != "not" || word == "maintenance" || word == "disabled"
	})
}

var networkError = lazyregexp.New(`(?i)connection (refused|reset|timed out)|i/o timeout|no space left|read-only (mode|file|trans)`)

func soundsLikeMachine(text string) bool {
	text = text[:min(len(text), longestError)]
	return machineWords.MatchString(text) || networkError.MatchString(text)
}

func saysAllIsWell(text string) bool { return wellWords[plainName(text)] }
