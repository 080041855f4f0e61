package checks

import (
	"cmp"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
	"github.com/probe/probe/internal/secret"
)

// This file converts between the public types and their mirrors in the internal packages. Where two structs are
// identical, a plain conversion keeps them so. A test sees to it that the others lose no field.

// convertAll keeps nil apart from empty, since an empty form is still a body.
func convertAll[From, To any](all []From, convert func(From) To) []To {
	if all == nil {
		return nil
	}
	converted := make([]To, len(all))
	for i, item := range all {
		converted[i] = convert(item)
	}
	return converted
}

func internalTexts(texts []Text) []expr.Text {
	return convertAll(texts, func(t Text) expr.Text { return expr.Text(t) })
}

func internalFields(fields []Field) []step.Field {
	return convertAll(fields, func(f Field) step.Field { return step.Field{Name: f.Name, Value: expr.Text(f.Value)} })
}

func (s Step) kind() step.Kind {
	if s.Protocol == nil {
		return httpstep.Kind{}
	}
	return s.Protocol.kind()
}

func (s Step) internal() step.Spec {
	return step.Spec{
		Name:        s.Name,
		Method:      s.Method,
		URL:         expr.Text(s.URL),
		Query:       internalFields(s.Query),
		Headers:     internalFields(s.Headers),
		Auth:        s.Auth.internal(),
		JSON:        expr.Text(s.JSON),
		Form:        internalFields(s.Form),
		Multipart:   convertAll(s.Multipart, Part.internal),
		Body:        expr.Text(s.Body),
		ReadOnly:    s.ReadOnly,
		DryRun:      s.DryRun.internal(),
		UndoneBy:    s.UndoneBy,
		Proof:       expr.Text(s.Proof),
		NoRedirects: s.NoRedirects,
		Status:      s.Status,
		Poll:        s.Poll.internal(),
		JSONSchema:  expr.Text(s.JSONSchema),
		Expect:      internalTexts(s.Expect),
		Capture:     internalFields(s.Capture),
	}
}

func (p Part) internal() step.Part {
	return step.Part{Name: p.Name, Filename: p.Filename, ContentType: p.ContentType, Content: expr.Text(p.Content)}
}

func (p *Poll) internal() *step.Poll {
	if p == nil {
		return nil
	}
	return &step.Poll{Until: expr.Text(p.Until), Every: p.Every}
}

// internal leaves out Verify, which is compiled as a step of its own.
func (d *DryRun) internal() *step.DryRun {
	if d == nil {
		return nil
	}
	return &step.DryRun{
		Header: internalFields(d.Header),
		Query:  internalFields(d.Query),
		Form:   internalFields(d.Form),
		JSON:   expr.Text(d.JSON),
		Proof:  expr.Text(d.Proof),
		Group:  d.Group,
	}
}

func (a *Auth) internal() *step.Auth {
	if a == nil {
		return nil
	}
	return &step.Auth{
		User:     expr.Text(a.User),
		Password: expr.Text(a.Password),
		Bearer:   expr.Text(a.Bearer),
		OAuth2:   a.OAuth2.internal(),
		Digest:   a.Digest.internal(),
	}
}

func (d *Digest) internal() *step.Digest {
	if d == nil {
		return nil
	}
	return &step.Digest{User: expr.Text(d.User), Password: expr.Text(d.Password)}
}

func (o *OAuth2) internal() *step.OAuth2 {
	if o == nil {
		return nil
	}
	return &step.OAuth2{
		TokenURL:          expr.Text(o.TokenURL),
		ClientID:          expr.Text(o.ClientID),
		ClientSecret:      expr.Text(o.ClientSecret),
		Scopes:            o.Scopes,
		Params:            internalFields(o.Params),
		CredentialsInBody: o.CredentialsInBody,
	}
}

func (o *RunOptions) occasion() ledger.Occasion {
	return ledger.Occasion{
		Trigger:     ledger.Trigger(cmp.Or(o.Trigger, Manual)),
		OffSchedule: o.OffSchedule,
		AtPod:       o.Pod != nil || o.Trigger == Gate,
		VerifyAfter: o.VerifyAfter,
	}
}

func (r DryRunRecord) internal() ledger.DryRunRecord {
	unconfirmed := func(u UnconfirmedDryRun) ledger.UnconfirmedDryRun { return ledger.UnconfirmedDryRun(u) }
	return ledger.DryRunRecord{
		Journey:          r.Journey,
		Digest:           r.Digest,
		StartedAt:        r.StartedAt,
		SentAt:           r.SentAt,
		InFlight:         r.InFlight,
		InARow:           r.InARow,
		Unconfirmed:      convertAll(r.Unconfirmed, unconfirmed),
		UnconfirmedSince: r.UnconfirmedSince,
		NotBefore:        r.NotBefore,
	}
}

func publicRecord(r ledger.DryRunRecord) DryRunRecord {
	unconfirmed := func(u ledger.UnconfirmedDryRun) UnconfirmedDryRun { return UnconfirmedDryRun(u) }
	return DryRunRecord{
		Journey:          r.Journey,
		Digest:           r.Digest,
		StartedAt:        r.StartedAt,
		SentAt:           r.SentAt,
		InFlight:         r.InFlight,
		InARow:           r.InARow,
		Unconfirmed:      convertAll(r.Unconfirmed, unconfirmed),
		UnconfirmedSince: r.UnconfirmedSince,
		NotBefore:        r.NotBefore,
	}
}

func publicQuarantines(all []ledger.Quarantine) []Quarantine {
	return convertAll(all, func(q ledger.Quarantine) Quarantine { return Quarantine(q) })
}

func publicChecks(all []report.Check) []Check {
	return convertAll(all, func(c report.Check) Check { return Check(c) })
}

func publicStepResult(s *step.Step, recorded *report.Step) StepResult {
	return StepResult{
		Name:          s.Name,
		Method:        s.Method,
		URL:           s.ShownURL,
		Status:        recorded.Status,
		Redirects:     recorded.Redirects,
		Duration:      recorded.Duration,
		Timings:       Timings(recorded.Timings),
		Paused:        recorded.Paused,
		ServerTimings: convertAll(recorded.ServerTimings, func(t report.ServerTiming) ServerTiming { return ServerTiming(t) }),
		Checks:        publicChecks(recorded.Checks),
		Page:          publicPage(recorded.Page),
	}
}

func publicFailure(s *step.Step, f *report.Failure) *Failure {
	return &Failure{Step: s.Name, Class: Class(f.Class), Message: secret.HidePersonal(f.Message), Unconfirmed: f.Unconfirmed}
}
