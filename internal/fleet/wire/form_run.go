package wire

import (
	"errors"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

type runForm struct {
	Journal      string             `json:"journal"`
	Number       int64              `json:"number"`
	Current      bool               `json:"current,omitempty"`
	Journey      string             `json:"journey"`
	Service      string             `json:"service"`
	StartedAt    time.Time          `json:"at"`
	Duration     time.Duration      `json:"took"`
	Outcome      checks.Outcome     `json:"outcome"`
	Trigger      checks.Trigger     `json:"trigger"`
	Readiness    alerting.Readiness `json:"readiness,omitzero"`
	Excuse       alerting.Excuse    `json:"excuse,omitempty"`
	InIncident   bool               `json:"in_incident,omitempty"`
	Target       string             `json:"target,omitempty"`
	TraceID      []byte             `json:"trace,omitempty"`
	Address      string             `json:"address,omitempty"`
	Addresses    []string           `json:"addresses,omitempty"`
	Failure      *checks.Failure    `json:"failure,omitempty"`
	Message      string             `json:"message,omitempty"`
	Vars         map[string]string  `json:"vars,omitempty"`
	Certificates []certificateForm  `json:"certificates,omitempty"`
	Steps        []stepForm         `json:"steps,omitempty"`
	Writes       []string           `json:"writes,omitempty"`
	Cleanup      []cleanupForm      `json:"cleanup,omitempty"`
	Browser      *checks.BrowserLog `json:"browser,omitempty"`
	Screenshot   []byte             `json:"screenshot,omitempty"`
	Blocked      bool               `json:"blocked,omitempty"`
}

// stepForm has no transcript, which is for the person who asked for it.
type stepForm struct {
	Name          string         `json:"name"`
	Method        string         `json:"method"`
	URL           string         `json:"url"`
	Status        int            `json:"status,omitempty"`
	Redirects     int            `json:"redirects,omitempty"`
	Duration      time.Duration  `json:"took"`
	DNS           time.Duration  `json:"dns,omitempty"`
	Connect       time.Duration  `json:"connect,omitempty"`
	TLS           time.Duration  `json:"tls,omitempty"`
	FirstByte     time.Duration  `json:"first_byte,omitempty"`
	Paused        time.Duration  `json:"paused,omitempty"`
	ServerTimings []timingForm   `json:"server_timings,omitempty"`
	Checks        []checks.Check `json:"checks,omitempty"`
	Answer        *answerForm    `json:"answer,omitempty"`
	LastPass      *lastPassForm  `json:"last_pass,omitempty"`
	Curl          string         `json:"curl,omitempty"`
	Vitals        *vitalsForm    `json:"vitals,omitempty"`
}

type cleanupForm struct {
	Step    stepForm        `json:"step"`
	Failure *checks.Failure `json:"failure,omitempty"`
	Earlier bool            `json:"earlier,omitempty"`
}

type timingForm struct {
	Name     string        `json:"name"`
	Duration time.Duration `json:"took"`
}

// certificateForm has Unix seconds, since JSON cannot spell every date that a server may claim.
type certificateForm struct {
	Address   string `json:"address"`
	Subject   string `json:"subject"`
	NotBefore int64  `json:"not_before"`
	NotAfter  int64  `json:"not_after"`
}

// answerForm and lastPassForm add what the store does not keep, and evidence needs.
type answerForm struct {
	checks.Answer
	IsOneOfSeveral bool `json:"one_of_several,omitempty"`
}

type lastPassForm struct {
	checks.PassingAnswer
	PassesInARow     int            `json:"passes,omitempty"`
	SteadyHeadersFor map[string]int `json:"steady,omitempty"`
	SteadyAddressFor int            `json:"steady_address,omitempty"`
}

type vitalsForm struct {
	LCP time.Duration `json:"lcp"`
	CLS float64       `json:"cls"`
}

func formOfRun(numbered *Run) runForm {
	r := &numbered.Run
	form := runForm{
		Journal: numbered.Journal, Number: numbered.Number, Current: numbered.Current,
		Journey: r.Journey, Service: r.Service, StartedAt: r.StartedAt.UTC(), Duration: r.Duration, Outcome: r.Outcome, Trigger: r.Trigger,
		Readiness: r.Readiness, Excuse: r.Excuse, InIncident: r.InIncident, Target: r.Target, Address: r.Address, Addresses: r.Addresses,
		Failure: r.Failure, Message: r.Message, Vars: r.Vars, Writes: r.Writes, Browser: r.Browser, Blocked: r.StoppedAtCleanup,
		Steps: convert(r.Steps, formOfStep),
		Certificates: convert(r.Certificates, func(c *checks.Certificate) certificateForm {
			return certificateForm{c.Address, c.Subject, c.NotBefore.Unix(), c.NotAfter.Unix()}
		}),
		Cleanup: convert(r.Cleanup, func(c *checks.CleanupResult) cleanupForm {
			return cleanupForm{formOfStep(&c.StepResult), c.Failure, c.Earlier}
		}),
	}
	if r.TraceID != (checks.TraceID{}) {
		form.TraceID = r.TraceID[:]
	}
	if r.Browser != nil {
		form.Screenshot = r.Browser.Screenshot
	}
	return form
}

func (f *runForm) check() error {
	switch {
	case f.Journey == "" || f.Number < 0:
		return errors.New("the message has a run without a journey or a number")
	case f.Outcome != checks.Pass && f.Outcome != checks.Slow && f.Outcome != checks.Fail:
		return errors.New("the message has a run with an unknown outcome")
	case (f.Outcome == checks.Fail) != (f.Failure != nil):
		return errors.New("the message has a run whose outcome and failure disagree")
	}
	return nil
}

func (f *runForm) run() Run {
	result := checks.Result{
		Journey: f.Journey, StartedAt: f.StartedAt, Duration: f.Duration, Outcome: f.Outcome, Trigger: f.Trigger,
		Target: f.Target, Address: f.Address, Addresses: f.Addresses,
		Failure: f.Failure, Message: f.Message, Vars: f.Vars, Writes: f.Writes, Browser: f.Browser, StoppedAtCleanup: f.Blocked,
		Steps: convert(f.Steps, (*stepForm).step),
		Certificates: convert(f.Certificates, func(c *certificateForm) checks.Certificate {
			from, until := time.Unix(c.NotBefore, 0).UTC(), time.Unix(c.NotAfter, 0).UTC()
			return checks.Certificate{Address: c.Address, Subject: c.Subject, NotBefore: from, NotAfter: until}
		}),
		Cleanup: convert(f.Cleanup, func(c *cleanupForm) checks.CleanupResult {
			return checks.CleanupResult{StepResult: c.Step.step(), Failure: c.Failure, Earlier: c.Earlier}
		}),
	}
	copy(result.TraceID[:], f.TraceID)
	if result.Browser != nil {
		result.Browser.Screenshot = f.Screenshot
	}
	return Run{
		Journal: f.Journal, Number: f.Number, Current: f.Current,
		Run: alerting.Run{Result: result, Service: f.Service, Readiness: f.Readiness, Excuse: f.Excuse, InIncident: f.InIncident},
	}
}

func formOfStep(s *checks.StepResult) stepForm {
	form := stepForm{
		Name: s.Name, Method: s.Method, URL: s.URL, Status: s.Status, Redirects: s.Redirects, Duration: s.Duration, Paused: s.Paused,
		DNS: s.Timings.DNS, Connect: s.Timings.Connect, TLS: s.Timings.TLS, FirstByte: s.Timings.FirstByte,
		Checks: s.Checks, Curl: s.Curl,
		ServerTimings: convert(s.ServerTimings, func(t *checks.ServerTiming) timingForm { return timingForm(*t) }),
	}
	if a := s.Answer; a != nil {
		form.Answer = &answerForm{*a, a.OneOfSeveral}
	}
	if p := s.LastPass; p != nil {
		form.LastPass = &lastPassForm{*p, p.Passes, p.Steady, p.SteadyAddress}
	}
	if s.Page != nil {
		form.Vitals = &vitalsForm{s.Page.LCP, s.Page.CLS}
	}
	return form
}

func (f *stepForm) step() checks.StepResult {
	s := checks.StepResult{
		Name: f.Name, Method: f.Method, URL: f.URL, Status: f.Status, Redirects: f.Redirects, Duration: f.Duration, Paused: f.Paused,
		Timings: checks.Timings{DNS: f.DNS, Connect: f.Connect, TLS: f.TLS, FirstByte: f.FirstByte},
		Checks:  f.Checks, Curl: f.Curl,
		ServerTimings: convert(f.ServerTimings, func(t *timingForm) checks.ServerTiming { return checks.ServerTiming(*t) }),
	}
	if a := f.Answer; a != nil {
		s.Answer = &a.Answer
		s.Answer.OneOfSeveral = a.IsOneOfSeveral
	}
	if p := f.LastPass; p != nil {
		s.LastPass = &p.PassingAnswer
		s.LastPass.Passes, s.LastPass.Steady, s.LastPass.SteadyAddress = p.PassesInARow, p.SteadyHeadersFor, p.SteadyAddressFor
	}
	if f.Vitals != nil {
		s.Page = &checks.Page{LCP: f.Vitals.LCP, CLS: f.Vitals.CLS}
	}
	return s
}
