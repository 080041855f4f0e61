package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

const defaultGrace = 5 * time.Minute

// CheckIn has the settings of a journey that has no steps, and whose job reports to probe instead.
type CheckIn struct {
	// Grace is how long after its due time a check-in may come. With NeverLate, no check-in is ever due.
	Grace     time.Duration
	NeverLate bool
}

// AwaitsCheckIns reports whether the journey has check_in in place of steps.
func (j Journey) AwaitsCheckIns() bool { return j.CheckIn != nil }

// CheckInPath is where the journey's job checks in, on the admin listener.
func (j Journey) CheckInPath() string {
	return "/api/v1/journeys/" + url.PathEscape(j.Name()) + "/check-in"
}

// checkInKeys are the keys of a journey that mean something beside check_in.
var checkInKeys = []string{"name", "service", "matrix", "check_in", "every", "cron", "timezone", "slow"}

// insteadOf has advice on the other keys. One that is not listed is about requests.
var insteadOf = map[string]string{
	"steps":   "a journey either runs steps or awaits check-ins, so keep one",
	"timeout": "check_in.grace says how long to wait, and slow how long the job may take",
	"jitter":  "the job keeps its own time, so allow for that in check_in.grace",
	"alert":   "one late or failed check-in opens an incident; to let a missed one pass, lengthen check_in.grace",
}

// readCheckIn returns nil for a journey without check_in.
func readCheckIn(o *object) *CheckIn {
	v := o.get("check_in", mapping, "Instead of steps: a job elsewhere reports here, on the journey's every or cron.")
	if o.tenant != nil {
		return nil // get has refused it
	}
	const example = "write check_in: {} or check_in: {grace: 5m}, with every or cron beside it"
	o.sayWhereKeysGo("under check_in, as in check_in: {grace: 5m}", "grace")
	c := &CheckIn{Grace: defaultGrace}
	if !v.present() {
		bare := slices.IndexFunc(o.members, func(e entry) bool { return e.key == "check_in" })
		if bare < 0 || o.lookUp("steps").present() {
			return nil
		}
		o.members[bare].name.problemf("check_in is empty; " + example)
		return c
	}
	if v.isText() {
		v.spoilf("check_in must be a mapping; " + example)
	}
	v.object("check_in", func(o *object) {
		o.sayWhereKeysGo("on the journey, beside check_in", "every", "cron", "timezone", "slow")
		grace := o.get("grace", scalar, "How late a check-in may be. The default is 5m. With off, none is ever due.", "5m", "off")
		if grace.isOff() {
			c = &CheckIn{NeverLate: true}
			return
		}
		c.Grace = grace.duration(defaultGrace, 0)
	})
	if o.describer != nil {
		return nil // so that the keys of a journey with steps are described too
	}
	return c
}

// awaitCheckIns completes a journey that has check_in. Of the defaults, it takes only the schedule.
func awaitCheckIns(o *object, j Journey, name string, inherited defaults) Journey {
	o.known = append(o.known, "steps", "cleanup")
	for _, e := range o.members {
		if slices.Contains(o.known, e.key) && !slices.Contains(checkInKeys, e.key) && !e.isNull() {
			advice := cmp.Or(insteadOf[e.key], "probe sends nothing for such a journey, so remove it")
			e.name.problemf("%s cannot go with check_in; %s", e.key, advice)
		}
	}
	checkCheckInSchedule(o, j, inherited)

	waiting := Journey{
		Journey: checks.AwaitCheckIns(cmp.Or(name, "unnamed")), CheckIn: j.CheckIn, Schedule: j.Schedule,
		Rule: alerting.Rule{Consecutive: 1},
	}
	if o.lookUp("slow").present() { // an inherited one is meant for requests, which take far less time than a job
		waiting.Slow = j.Slow
	}
	if !j.CheckIn.NeverLate && waiting.Slow > j.CheckIn.Grace {
		o.lookUp("slow").warnf("slow (%s) is longer than the grace (%s), so a normal job can page as late; lengthen check_in.grace",
			humanize.Duration(waiting.Slow), humanize.Duration(j.CheckIn.Grace))
	}
	return waiting
}

func checkCheckInSchedule(o *object, j Journey, inherited defaults) {
	own := o.lookUp("every")
	if !own.present() {
		own = o.lookUp("cron")
	}
	ofFile := func(block value) bool { return block.key == "file_defaults" && block.member("every").present() }
	switch {
	case j.CheckIn.NeverLate && own.present():
		own.problemf("%s has no effect with grace: off, since no check-in is ever due; remove one of them", own.key)
	case !j.CheckIn.NeverLate && !own.present() && !slices.ContainsFunc(inherited.blocks, ofFile):
		o.lookUp("check_in").warnf("this journey has no every or cron of its own, so it expects a check-in %s", j.Schedule)
	}
}

// collectSecrets has the load note every secret that it reads, if a job's message could repeat one.
func (s *sections) collectSecrets() {
	if slices.ContainsFunc(s.lists["journeys"], func(v value) bool { return v.member("check_in").present() }) {
		s.secrets = secret.NewSet(func(value string) []string { return []string{value} })
	}
}

// noteSecret notes text that was inserted from a variable or a file of that name.
func (d *decoder) noteSecret(name, text string) {
	if d.secrets != nil && secret.InVariable(name, text) {
		d.secrets.Add(strings.TrimSpace(text), "${"+name+"}")
	}
}

// noteTypedSecret notes a value that is written out in the config, if its key says that it is a secret.
func (v value) noteTypedSecret(typed string) {
	if v.secrets == nil || v.key == "credentials_in" || humanize.IsOff(typed) {
		return
	}
	if secret.IsName(v.key) || v.key == "webhook_url" {
		v.secrets.Add(strings.TrimSpace(strings.TrimPrefix(typed, "Bearer ")), secret.Hidden)
	}
}

// urlPassword runs to the last @, since a password may hold an unescaped @ or /. Digits before a / are a port.
var urlPassword = lazyregexp.New(`(://[^\s"/:\[]*:)(?:\d*[^\s"\d/][^\s"]*|\d+)@`)

// HideSecrets replaces the config's secrets in a job's message, the passwords of URLs, and any value that is named like a secret.
func (c *Config) HideSecrets(message string) string {
	message = secret.HideQuotedHeaders(message)
	if c.secrets != nil {
		message = secret.Hide(message, c.secrets)
	}
	message = urlPassword.ReplaceAllString(message, "${1}"+secret.Hidden+"@")
	return secret.HideNamed(message, "${")
}
