package alerting

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/difference"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// A sign says how a run failed and where, such as "status 502 Bad Gateway at https://shop.example.com". Failures that
// have a sign in common are taken to have one cause. After a line break comes a digest of what else must be equal.
type sign string

const (
	// A server in trouble often has a few ways to fail, and takes them in turn. So a journey keeps the signs of this
	// much time before its latest failure, up to mostSigns.
	signMemory = time.Minute
	mostSigns  = 12

	longestSign = 200
)

// figures matches the words that differ between two reports of one error: ids, times, counts and ports.
var figures = lazyregexp.New(`[\w.:-]*\d[\w.:-]*`)

func newSign(text, details string) sign {
	digest := crc32.ChecksumIEEE([]byte(details))
	return sign(fmt.Sprintf("%s\n%08x", humanize.Line(text, longestSign), digest))
}

func (s sign) text() string {
	text, _, _ := strings.Cut(string(s), "\n")
	return text
}

// signsOf returns the signs of a failed run, the most telling first. A failure that lies in the journey itself has none.
func signsOf(r *checks.Result) []sign {
	if r.Failure == nil || len(r.Steps) == 0 {
		return nil
	}
	step := &r.Steps[len(r.Steps)-1]
	answer := cmp.Or(step.Answer, &checks.Answer{})
	message := r.Failure.Message
	origin := originOf(cmp.Or(answer.URL, step.URL))
	var signs []sign
	add := func(way, details string, places ...string) {
		for _, place := range places {
			if place != "" {
				signs = append(signs, newSign(way+" "+place, details))
			}
		}
	}
	switch r.Failure.Class {
	case checks.ClassAuth:
		signs = append(signs, tokenServerSign(message))
	case checks.ClassDNS:
		add("no address for", reasonIn(message), origin)
	case checks.ClassConnect:
		add("no connection to", reasonIn(message), origin, answer.Address)
	case checks.ClassTLS:
		add("a TLS failure with the certificate", reasonIn(message), answer.Certificate)
		add("a TLS failure at", reasonIn(message), origin, answer.Address)
	case checks.ClassTimeout:
		add("no answer in time from", "", origin, answer.Address)
	case checks.ClassConnection:
		add("a broken connection to", "", origin, answer.Address)
	case checks.ClassStatus:
		if !step.IsHTTP() || step.Status == 0 {
			add(humanize.Line(message, longestSign/2)+" at", message, origin)
			break
		}
		way := strings.TrimSpace(fmt.Sprintf("status %d %s", step.Status, http.StatusText(step.Status)))
		words := figures.ReplaceAllString(cmp.Or(answer.Error, answer.Title, answer.Text), "#")
		add(way+" from", words+reasonGiven(r.Failure.Class, step), origin, answer.Address)
	case checks.ClassExpect, checks.ClassCapture, checks.ClassBody, checks.ClassRedirect:
		// A wrong answer is the application's own, so the address of an ingress in front of it says nothing.
		add(humanize.Line(message, longestSign/2)+" at", message+answer.Error+reasonGiven(r.Failure.Class, step), origin)
	default:
	}
	return signs
}

// reasonGiven is what the evidence would quote of a step's answer. Two causes must not hide behind one error page.
func reasonGiven(class checks.Class, step *checks.StepResult) string {
	if step.Answer == nil {
		return ""
	}
	return figures.ReplaceAllString(difference.NewWords(class, step.Answer, step.LastPass), "#")
}

// reasonIn returns what a message has after the server's name. A timeout has nothing there, whatever its limit was.
func reasonIn(message string) string {
	_, reason, _ := strings.Cut(message, ": ")
	reason, _, _ = strings.Cut(reason, " within ")
	return figures.ReplaceAllString(reason, "#")
}

// tokenServerSign goes by the message, which names the token server even if the run only shared another run's refusal.
func tokenServerSign(message string) sign {
	way, _, _ := strings.Cut(message, ": ")
	if !strings.Contains(way, " answered ") && strings.Contains(message, " within ") {
		server := strings.TrimSuffix(way, " failed")
		server, _, _ = strings.Cut(server, " gave no token")
		return newSign(server+" gave no token in time", "")
	}
	return newSign(way, reasonIn(message))
}

// originOf returns the scheme, host and port of a URL, or all of a step's target that is no URL, such as "db:5432".
// It returns "" if a template decides where the step goes.
func originOf(target string) string {
	scheme, rest, isURL := strings.Cut(target, "://")
	if isURL {
		if end := strings.IndexAny(rest, "/?#"); end >= 0 {
			rest = rest[:end]
		}
		host := rest[strings.LastIndex(rest, "@")+1:]
		usualPort := map[string]string{"http": ":80", "https": ":443"}[scheme]
		target = scheme + "://" + strings.ToLower(strings.TrimSuffix(host, usualPort))
	}
	if strings.Contains(target, "{{") {
		return ""
	}
	return target
}

// signLog has the signs of a journey's latest failures.
type signLog struct {
	latest []sign
	// recent includes latest, and has the newest last.
	recent []datedSign
}

type datedSign struct {
	sign
	at time.Time
}

func (l *signLog) note(signs []sign, at time.Time) {
	l.latest = signs
	l.recent = slices.DeleteFunc(l.recent, func(old datedSign) bool {
		return at.Sub(old.at) > signMemory || slices.Contains(signs, old.sign)
	})
	for _, s := range signs {
		l.recent = append(l.recent, datedSign{s, at})
	}
	l.recent = l.recent[max(0, len(l.recent)-mostSigns):]
}

// noteSigns takes in a run that has been weighed. A journey that is well keeps no signs.
func (j *journeyState) noteSigns(r *checks.Result) {
	switch {
	case r.Outcome == checks.Fail:
		j.signs = cmp.Or(j.signs, &signLog{})
		j.signs.note(j.service.own(signsOf(r)), r.StartedAt)
	case j.signs != nil && !j.inTrouble() && j.service.incident == nil:
		j.signs = nil
	}
}

// own marks signs as those of the service's namespace. Its authors choose how their journeys fail, so they could otherwise
// put another team's outage on their own page.
func (s *serviceState) own(signs []sign) []sign {
	for i := range signs {
		signs[i] += sign(s.Namespace)
	}
	return signs
}

func (j *journeyState) latestSigns() []sign {
	if j.signs == nil {
		return nil
	}
	return j.signs.latest
}

// signSet has the signs of some journeys.
type signSet map[sign]bool

// recentSigns collects the recent signs of the journeys that are chosen.
func (s *serviceState) recentSigns(chosen func(*journeyState) bool) signSet {
	set := signSet{}
	for _, j := range s.journeys {
		if j.signs != nil && chosen(j) {
			for _, dated := range j.signs.recent {
				set[dated.sign] = true
			}
		}
	}
	return set
}

// explains reports whether each failing journey of a service has one of the signs, and returns the first such sign.
func (set signSet) explains(s *serviceState) (first sign, all bool) {
	for _, j := range s.journeys {
		if !j.isFailing() {
			continue
		}
		at := slices.IndexFunc(j.latestSigns(), func(own sign) bool { return set[own] })
		if at < 0 {
			return "", false
		}
		first = cmp.Or(first, j.latestSigns()[at])
	}
	return first, true
}
