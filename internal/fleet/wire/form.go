package wire

import (
	"cmp"
	"errors"
	"time"

	"github.com/probe/probe/alerting"
)

// The forms are what the bus carries, as JSON. Durations are in nanoseconds. A type whose JSON the store keeps is its own form.

type reportForm struct {
	Version   int                           `json:"version"`
	Shard     string                        `json:"shard,omitempty"`
	Boot      string                        `json:"boot"`
	SentAt    time.Time                     `json:"sent_at"`
	Readiness map[string]alerting.Readiness `json:"readiness,omitempty"`
	Evidence  map[string]*alerting.Evidence `json:"evidence,omitempty"`
	Runs      []runForm                     `json:"runs,omitempty"`
	Postponed map[string]time.Time          `json:"postponed,omitempty"`
	Deploys   map[string]alerting.Deploy    `json:"deploys,omitempty"`
	Gone      []Range                       `json:"gone,omitempty"`
	Beat      *beatForm                     `json:"beat,omitempty"`
	Outline   *outlineForm                  `json:"outline,omitempty"`
}

type beatForm struct {
	Release    string                   `json:"release"`
	Outline    string                   `json:"outline"`
	Conditions map[string]conditionForm `json:"conditions,omitempty"`
	Backlog    int64                    `json:"backlog,omitempty"`
	Sent       []Range                  `json:"sent,omitempty"`
	Leaving    bool                     `json:"leaving,omitempty"`
}

// conditionForm lacks Except, since a hub has notifiers of its own.
type conditionForm struct {
	Severity  alerting.Severity `json:"severity"`
	Title     string            `json:"title"`
	Detail    string            `json:"detail,omitempty"`
	Blinding  bool              `json:"blinding,omitempty"`
	NoPing    bool              `json:"no_ping,omitempty"`
	NoBrowser bool              `json:"no_browser,omitempty"`
	Unchecked string            `json:"unchecked,omitempty"`
	Since     time.Time         `json:"since,omitzero"`
}

type outlineForm struct {
	Digest   string        `json:"digest"`
	Part     int           `json:"part"`
	Parts    int           `json:"parts"`
	Journeys []journeyForm `json:"journeys,omitempty"`
}

type journeyForm struct {
	Name              string            `json:"name"`
	Service           string            `json:"service"`
	Digest            string            `json:"digest"`
	Interval          time.Duration     `json:"interval"`
	Timeout           time.Duration     `json:"timeout"`
	Tolerate          float64           `json:"tolerate,omitempty"`
	Confirm           bool              `json:"confirm,omitempty"`
	Consecutive       int               `json:"consecutive,omitempty"`
	MergeRecurrences  bool              `json:"merge_recurrences,omitempty"`
	HasReadiness      bool              `json:"has_readiness,omitempty"`
	Namespace         string            `json:"namespace,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Cron              string            `json:"cron,omitempty"`
	Writes            bool              `json:"writes,omitempty"`
	CertificateNotice time.Duration     `json:"certificate_notice,omitempty"`
	AtRiskAfter       time.Duration     `json:"at_risk_after,omitempty"`
}

type orderForm struct {
	Version     int      `json:"version"`
	Heard       []string `json:"heard,omitempty"`
	SendOutline []string `json:"send_outline,omitempty"`
	Look        []string `json:"look,omitempty"`
	Run         []string `json:"run,omitempty"`
	Resend      []Range  `json:"resend,omitempty"`
}

func formOfReport(r Report) reportForm {
	form := reportForm{
		Version: Version, Shard: r.Shard, Boot: r.Boot, SentAt: r.SentAt.UTC(),
		Readiness: r.Readiness, Evidence: r.Evidence, Runs: convert(r.Runs, formOfRun), Postponed: r.Postponed, Gone: r.Gone,
		Deploys: r.Deploys,
	}
	if b := r.Beat; b != nil {
		form.Beat = &beatForm{
			Release: b.Release, Outline: b.Outline, Conditions: convertValues(b.Conditions, formOfCondition),
			Backlog: b.Backlog, Sent: b.Sent, Leaving: b.Leaving,
		}
	}
	if o := r.Outline; o != nil {
		form.Outline = &outlineForm{Digest: o.Digest, Part: o.Part, Parts: o.Parts, Journeys: convert(o.Journeys, formOfJourney)}
	}
	return form
}

// report refuses what the rest of probe takes to be impossible.
func (f *reportForm) report() (Report, error) {
	err := checkRanges(f.Gone)
	for i := range f.Runs {
		err = cmp.Or(err, f.Runs[i].check())
	}
	r := Report{
		Shard: f.Shard, Boot: f.Boot, SentAt: f.SentAt,
		Readiness: f.Readiness, Evidence: f.Evidence, Runs: convert(f.Runs, (*runForm).run), Postponed: f.Postponed, Gone: f.Gone,
		Deploys: f.Deploys,
	}
	if b := f.Beat; b != nil {
		err = cmp.Or(err, checkRanges(b.Sent))
		r.Beat = &Beat{
			Release: b.Release, Outline: b.Outline, Conditions: convertValues(b.Conditions, conditionForm.condition),
			Backlog: b.Backlog, Sent: b.Sent, Leaving: b.Leaving,
		}
	}
	if o := f.Outline; o != nil {
		if o.Part < 0 || o.Part >= o.Parts {
			err = errors.New("the message has a part of an outline that is not one of its parts")
		}
		r.Outline = &Outline{Digest: o.Digest, Part: o.Part, Parts: o.Parts, Journeys: convert(o.Journeys, (*journeyForm).journey)}
	}
	if err != nil {
		return Report{}, err
	}
	return r, nil
}

func formOfCondition(c alerting.Condition) conditionForm {
	return conditionForm{c.Severity, c.Title, c.Detail, c.Blinding, c.NoPing, c.NoBrowser, c.Unchecked, c.Since}
}

func (f conditionForm) condition() alerting.Condition {
	return alerting.Condition{
		Severity: f.Severity, Title: f.Title, Detail: f.Detail, Since: f.Since,
		Blinding: f.Blinding, NoPing: f.NoPing, NoBrowser: f.NoBrowser, Unchecked: f.Unchecked,
	}
}

func formOfJourney(j *Journey) journeyForm {
	return journeyForm{
		Name: j.Name, Service: j.Service, Digest: j.Digest, Interval: j.Interval, Timeout: j.Timeout,
		Tolerate: j.Rule.Tolerate, Confirm: j.Rule.Confirm, Consecutive: j.Rule.Consecutive, MergeRecurrences: j.Rule.MergeRecurrences,
		HasReadiness: j.HasReadiness, Namespace: j.Namespace, Labels: j.Labels,
		Cron: j.Cron, Writes: j.Writes, CertificateNotice: j.CertificateNotice, AtRiskAfter: j.AtRiskAfter,
	}
}

func (f *journeyForm) journey() Journey {
	return Journey{
		Name: f.Name, Service: f.Service, Digest: f.Digest, Interval: f.Interval, Timeout: f.Timeout,
		Rule: alerting.Rule{
			Tolerate: f.Tolerate, Confirm: f.Confirm, Consecutive: f.Consecutive, MergeRecurrences: f.MergeRecurrences,
		},
		HasReadiness: f.HasReadiness, Namespace: f.Namespace, Labels: f.Labels,
		Cron: f.Cron, Writes: f.Writes, CertificateNotice: f.CertificateNotice, AtRiskAfter: f.AtRiskAfter,
	}
}

func convert[From, To any](all []From, one func(*From) To) []To {
	if len(all) == 0 {
		return nil
	}
	converted := make([]To, len(all))
	for i := range all {
		converted[i] = one(&all[i])
	}
	return converted
}

func convertValues[From, To any](all map[string]From, one func(From) To) map[string]To {
	if len(all) == 0 {
		return nil
	}
	converted := make(map[string]To, len(all))
	for key, value := range all {
		converted[key] = one(value)
	}
	return converted
}
