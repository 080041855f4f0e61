package store

import (
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"hash/maphash"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// A value is stored as its position in these lists: append to them, never reorder.
var (
	outcomes = []checks.Outcome{checks.Pass, checks.Slow, checks.Fail}
	triggers = []checks.Trigger{checks.Scheduled, checks.Confirm, checks.Manual, checks.Gate}
	excuses  = []alerting.Excuse{
		"", alerting.InMaintenance, alerting.OwnNetwork, alerting.InDebt, alerting.Refused, alerting.InPause, alerting.Retracted,
		alerting.Outvoted,
	}
	states = []alerting.ReadinessState{alerting.Unknown, alerting.Ready, alerting.Unready}
)

func code[T comparable](values []T, value T) int { return max(0, slices.Index(values, value)) }

func decode[T comparable](values []T, code int) T {
	if code < 0 || code >= len(values) {
		code = 0
	}
	return values[code]
}

// outline is the part of a run that rarely changes.
type outline struct {
	Service  string        `json:"service"`
	Location string        `json:"location,omitempty"`
	Target   string        `json:"target,omitempty"`
	Steps    []stepOutline `json:"steps"`
}

type stepOutline struct {
	Name   string `json:"name"`
	Method string `json:"method"`
	URL    string `json:"url"`
}

func outlineOf(r *alerting.Run) outline {
	o := outline{Service: r.Service, Location: r.Location, Target: r.Target, Steps: make([]stepOutline, len(r.Steps))}
	for i, step := range r.Steps {
		o.Steps[i] = stepOutline{step.Name, step.Method, step.URL}
	}
	return o
}

// outlineSums stands in for an outline in memory, where every journey has one. It has a hash of the outline's
// service, location and target, and then one of each step.
type outlineSums []uint64

var outlineSeed = maphash.MakeSeed()

func hashOf(a, b, c string) uint64 { return maphash.Comparable(outlineSeed, [...]string{a, b, c}) }

func (o outline) sums() outlineSums {
	sums := make(outlineSums, 1+len(o.Steps))
	sums[0] = hashOf(o.Service, o.Location, o.Target)
	for i, step := range o.Steps {
		sums[1+i] = hashOf(step.Name, step.Method, step.URL)
	}
	return sums
}

// fits reports whether a run can be stored with the outline. The run may have stopped before the last step.
func (sums outlineSums) fits(r *alerting.Run) bool {
	if 1+len(r.Steps) > len(sums) || sums[0] != hashOf(r.Service, r.Location, r.Target) {
		return false
	}
	return slices.EqualFunc(sums[1:1+len(r.Steps)], r.Steps, func(sum uint64, step checks.StepResult) bool {
		return sum == hashOf(step.Name, step.Method, step.URL)
	})
}

// detail is kept only for a run that did not pass, was asked for, took a cleanup or has a message. Any other has
// only its address, if it was held to one, and the pauses of its polls.
type detail struct {
	Failure *checks.Failure `json:"failure,omitempty"`
	TraceID []byte          `json:"trace_id,omitempty"`
	Address string          `json:"address,omitempty"`
	Message string          `json:"message,omitempty"`
	// Checks has the checks of each step.
	Checks  [][]checks.Check `json:"checks,omitempty"`
	Writes  []string         `json:"writes,omitempty"`
	Cleanup []cleanupStep    `json:"cleanup,omitempty"`
	// Paused has the microseconds for which steps paused, by their position.
	Paused map[int]int64 `json:"paused,omitempty"`
	// Late says that a hub had the run too late to judge by it.
	Late      bool `json:"late,omitempty"`
	StandsFor int  `json:"stands_for,omitempty"`
}

type cleanupStep struct {
	stepOutline
	// Packed is as packSteps writes it.
	Packed  []byte          `json:"packed"`
	Checks  []checks.Check  `json:"checks,omitempty"`
	Failure *checks.Failure `json:"failure,omitempty"`
	Earlier bool            `json:"earlier,omitempty"`
}

func cleanupStepOf(c checks.CleanupResult) cleanupStep {
	return cleanupStep{stepOutline{c.Name, c.Method, c.URL}, packSteps([]checks.StepResult{c.StepResult}), c.Checks, c.Failure, c.Earlier}
}

func (c cleanupStep) result() checks.CleanupResult {
	result := checks.CleanupResult{Failure: c.Failure, Earlier: c.Earlier}
	for _, step := range unpackSteps(c.Packed, outline{Steps: []stepOutline{c.stepOutline}}) {
		result.StepResult = step
	}
	result.Checks = c.Checks
	return result
}

func pausesOf(steps []checks.StepResult) (paused map[int]int64) {
	for i, step := range steps {
		if step.Paused == 0 {
			continue
		}
		if paused == nil {
			paused = map[int]int64{}
		}
		paused[i] = step.Paused.Microseconds()
	}
	return paused
}

func detailOf(r *alerting.Run, isLate bool) sql.NullString {
	paused := pausesOf(r.Steps)
	wasAskedFor := r.Trigger == checks.Manual || r.Trigger == checks.Gate
	if r.Outcome == checks.Pass && !wasAskedFor && len(r.Cleanup) == 0 && r.Message == "" {
		if r.Address == "" && paused == nil && !isLate && r.StandsFor == 0 {
			return sql.NullString{}
		}
		d := detail{Address: r.Address, Paused: paused, Late: isLate, StandsFor: r.StandsFor}
		return sql.NullString{String: document(d), Valid: true}
	}
	d := detail{Failure: r.Failure, TraceID: r.TraceID[:], Address: r.Address, Writes: r.Writes, Message: r.Message, Paused: paused}
	d.Late, d.StandsFor = isLate, r.StandsFor
	for _, c := range r.Cleanup {
		d.Cleanup = append(d.Cleanup, cleanupStepOf(c))
	}
	for _, step := range r.Steps {
		d.Checks = append(d.Checks, step.Checks)
	}
	return sql.NullString{String: document(d), Valid: true}
}

func packSteps(steps []checks.StepResult) []byte {
	packed := make([]byte, 0, 16*len(steps))
	for _, s := range steps {
		for _, n := range [...]int64{
			int64(s.Status), int64(s.Redirects), s.Duration.Microseconds(), s.Timings.DNS.Microseconds(),
			s.Timings.Connect.Microseconds(), s.Timings.TLS.Microseconds(), s.Timings.FirstByte.Microseconds(),
		} {
			packed = binary.AppendUvarint(packed, uint64(max(n, 0)))
		}
	}
	return packed
}

// varints reads numbers from the front of a blob, and zeros once it is used up.
type varints []byte

func (v *varints) next() int64 {
	n, size := binary.Uvarint(*v)
	if size <= 0 {
		*v = nil
		return 0
	}
	*v = (*v)[size:]
	return int64(n)
}

func unpackSteps(packed varints, o outline) []checks.StepResult {
	var steps []checks.StepResult
	micros := func() time.Duration { return time.Duration(packed.next()) * time.Microsecond }
	for _, s := range o.Steps {
		if len(packed) == 0 {
			break
		}
		steps = append(steps, checks.StepResult{
			Name: s.Name, Method: s.Method, URL: s.URL, Status: int(packed.next()), Redirects: int(packed.next()), Duration: micros(),
			Timings: checks.Timings{DNS: micros(), Connect: micros(), TLS: micros(), FirstByte: micros()},
		})
	}
	return steps
}

const (
	runColumns = `r.id, j.name, r.started_at, r.duration_us, r.outcome, r.cause, r.excuse, r.in_incident,
		r.readiness, r.pods_ready, r.pods_total, r.outline, o.document, r.steps, r.detail`
	runJoins = `CROSS JOIN subjects j ON j.id = r.journey CROSS JOIN outlines o ON o.id = r.outline`
)

// runScanner reads rows of runColumns, decoding each outline once.
type runScanner map[int64]outline

func (outlines runScanner) scan(rows *sql.Rows) (alerting.Run, error) {
	return outlines.scanWith(rows, nil)
}

// scanWith reads one more column, unless extra is nil.
func (outlines runScanner) scanWith(rows *sql.Rows, extra *int64) (alerting.Run, error) {
	var (
		r                                   alerting.Run
		startedAt, micros, outlineID        int64
		outcome, trigger, excuse, readiness int
		outlineJSON, steps, detailJSON      sql.RawBytes
	)
	columns := []any{&r.ID, &r.Journey, &startedAt, &micros, &outcome, &trigger, &excuse, &r.InIncident,
		&readiness, &r.Readiness.Ready, &r.Readiness.Total, &outlineID, &outlineJSON, &steps, &detailJSON, extra}
	if extra == nil {
		columns = columns[:len(columns)-1]
	}
	if err := rows.Scan(columns...); err != nil {
		return r, err
	}
	o, known := outlines[outlineID]
	if !known {
		if err := json.Unmarshal(outlineJSON, &o); err != nil {
			return r, err
		}
		outlines[outlineID] = o
	}
	r.StartedAt = time.UnixMilli(startedAt).UTC()
	r.Duration = time.Duration(micros) * time.Microsecond
	r.Outcome = decode(outcomes, outcome)
	r.Trigger = decode(triggers, trigger)
	r.Excuse = decode(excuses, excuse)
	r.Readiness.State = decode(states, readiness)
	r.Service = o.Service
	r.Location = o.Location
	r.Target = o.Target
	r.Steps = unpackSteps(varints(steps), o)
	if len(detailJSON) == 0 {
		return r, nil
	}
	var d detail
	err := json.Unmarshal(detailJSON, &d)
	copy(r.TraceID[:], d.TraceID)
	r.Failure = d.Failure
	r.Address = d.Address
	r.Writes = d.Writes
	r.StandsFor = d.StandsFor
	for _, c := range d.Cleanup {
		r.Cleanup = append(r.Cleanup, c.result())
	}
	r.Message = d.Message
	for i := range r.Steps {
		r.Steps[i].Paused = time.Duration(d.Paused[i]) * time.Microsecond
	}
	for i := range min(len(r.Steps), len(d.Checks)) {
		r.Steps[i].Checks = d.Checks[i]
	}
	return r, err
}
