package check

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

// notRun says why a journey has no result.
func (c Check) notRun() string {
	if q := c.Quarantine; q != nil {
		return fmt.Sprintf("quarantined since %s, when in %s %s", notify.Clock(q.Since), q.Journey, q.Reason)
	}
	return c.Err.Error()
}

// Trace shows a check step by step.
func Trace(out *terminal.Printer, c Check) {
	name := out.Paint(terminal.Bold, c.name())
	took := "  " + humanize.Duration(c.Result.Duration)
	switch {
	case c.Err != nil:
		out.Line(out.Paint(terminal.Red, "SKIP")+"  "+name, "      "+c.notRun())
	case c.Result.Outcome == checks.Fail:
		out.Line(out.Paint(terminal.Red, "FAIL") + "  " + name + took)
	case c.Result.Outcome == checks.Slow:
		out.Line(out.Paint(terminal.Yellow, "SLOW") + "  " + name + took + ", over " + humanize.Duration(c.Journey.Slow))
	default:
		out.Line(out.Paint(terminal.Green, "PASS") + "  " + name + took)
	}
	firstOwn := slices.IndexFunc(c.Result.Cleanup, func(step checks.CleanupResult) bool { return !step.Earlier })
	if firstOwn < 0 {
		firstOwn = len(c.Result.Cleanup)
	}
	earlier, own := c.Result.Cleanup[:firstOwn], c.Result.Cleanup[firstOwn:]
	for i, step := range c.Result.Steps {
		var failure *checks.Failure
		if i == len(c.Result.Steps)-1 {
			failure = c.Result.Failure
		}
		if len(c.Result.Writes) > 0 && step.Name == c.Result.Writes[0] {
			traceCleanup(out, earlier, " (cleanup of an earlier run)")
			earlier = nil
		}
		if isStopped(c.Journey, step.Name) {
			step.Name += " (stopped, not sent)"
		}
		if slices.Contains(c.Result.Writes, step.Name) {
			step.Name += " (a write)"
		}
		traceStep(out, step, failure)
	}
	traceCleanup(out, earlier, " (cleanup of an earlier run)")
	traceCleanup(out, own, " (cleanup)")
	traceDebts(out, c)
	switch {
	case c.Quarantine != nil && c.Recorded:
		out.Line("      " + out.Paint(terminal.Red, "Quarantined.") +
			" Look for a real write, fix the server, then run: probe release " + humanize.ShellWord(c.Journey.Name()))
	case c.Quarantine != nil:
		out.Line("      " + out.Paint(terminal.Red, "Look for a real write, and fix the server before you run this again:") +
			" no database remembers the quarantine.")
	}
	out.Line("")
}

func traceCleanup(out *terminal.Printer, steps []checks.CleanupResult, remark string) {
	for _, step := range steps {
		step.Name += remark
		traceStep(out, step.StepResult, step.Failure)
	}
}

func traceDebts(out *terminal.Printer, c Check) {
	for _, d := range c.Debts {
		out.Line(
			"      "+out.Paint(terminal.Red, "Not undone:")+" "+d.Describe()+".",
			"      Why: "+d.Reason+".",
			"      The next run cleans up first. If you undo the write yourself, run: probe release "+humanize.ShellWord(c.Journey.Name()))
	}
}

func mark(out *terminal.Printer, passed bool) string {
	if passed {
		return out.Paint(terminal.Green, "✓")
	}
	return out.Paint(terminal.Red, "✗")
}

func traceStep(out *terminal.Printer, step checks.StepResult, failure *checks.Failure) {
	answer := "no answer"
	switch {
	case step.Status != 0:
		answer = fmt.Sprint(step.Status)
	case failure == nil:
		answer = "ok"
	case failure.Class == checks.ClassTemplate || failure.Class == checks.ClassCleanup && step.Duration == 0:
		answer = "not sent"
	case !step.IsHTTP():
		answer = "failed"
	}
	if step.Redirects > 0 {
		answer += " after " + humanize.Count(step.Redirects, "redirect")
	}
	out.Linef("  %s %s: %s %s → %s in %s",
		mark(out, failure == nil), step.Name, step.Method, step.URL, answer, humanize.Duration(step.Duration))
	if phases := describePhases(step.Timings); phases != "" {
		out.Line("      " + out.Paint(terminal.Dim, phases))
	}
	showTranscript(out, step)
	tracePage(out, step.Page)
	failureShown := false
	for _, check := range step.Checks {
		line := check.Expression + "  " + out.Paint(terminal.Dim, check.Seen)
		if !check.Passed {
			line = check.Expression + " failed: " + check.Seen
			failureShown = failureShown || failure != nil && line == failure.Message
		}
		if check.Proof {
			line = "proof " + line
		}
		out.Line("      " + mark(out, check.Passed) + " " + strings.TrimSpace(line))
	}
	if failure == nil {
		return
	}
	if !failureShown {
		out.Line("      " + out.Paint(terminal.Red, string(failure.Class)+":") + " " + failure.Message)
	}
	if a := step.Answer; a != nil && !strings.Contains(failure.Message, cmp.Or(a.Error, a.Title)) {
		out.Line("      " + terminal.OwnWords(a))
	}
	if failure.Unconfirmed && !failureShown {
		out.Line("      The dry run is unconfirmed: this proves nothing either way.")
	}
}

// describePhases leaves out the phases that did not happen.
func describePhases(t checks.Timings) string {
	var phases []string
	add := func(name string, took time.Duration) {
		if took > 0 {
			phases = append(phases, name+" "+humanize.Duration(took))
		}
	}
	add("DNS", t.DNS)
	add("connect", t.Connect)
	add("TLS", t.TLS)
	add("first byte", t.FirstByte)
	return strings.Join(phases, ", ")
}

func showTranscript(out *terminal.Printer, step checks.StepResult) {
	for line := range strings.Lines(step.Transcript) {
		out.Line("      " + out.Paint(terminal.Dim, line[:1]) + strings.TrimSuffix(line[1:], "\n"))
	}
}

// Plan shows what the journeys would send, and sends nothing.
func Plan(out *terminal.Printer, journeys []config.Journey) {
	for _, j := range journeys {
		out.Line("PLAN  " + out.Paint(terminal.Bold, j.Name()))
		if j.AwaitsCheckIns() {
			planCheckIns(out, j)
		}
		if j.TakesEachAddress() {
			out.Line("  Each run goes to one address of the host, in turn. probe check runs once at each.")
		}
		planned := j.Plan()
		for i, step := range j.Preview() {
			out.Linef("  %s: %s %s%s", step.Name, step.Method, step.URL, remarkOn(planned[i]))
			showTranscript(out, step)
		}
		out.Line("")
	}
	out.Line("Nothing was sent. Cookies and redirects depend on the answers, and are not shown.")
}

func remarkOn(step checks.PlannedStep) string {
	var remarks []string
	if step.Cleanup {
		remarks = append(remarks, "cleanup")
	}
	switch {
	case step.Stop:
		remarks = append(remarks, "stopped")
	case step.DryRun:
		remarks = append(remarks, "a dry run")
	case step.Verify:
		remarks = append(remarks, "looks for a write; probe check sends it again after the dry run")
	case step.UndoneBy != "":
		remarks = append(remarks, "a write, undone by "+step.UndoneBy)
	case step.ReadOnly != "":
		remarks = append(remarks, "read only: "+humanize.Line(step.ReadOnly, 100))
	}
	if len(remarks) == 0 {
		return ""
	}
	return "  (" + strings.Join(remarks, "; ") + ")"
}

// Summary counts the outcomes.
func (r Report) Summary() string {
	const noOutcome = checks.Outcome("")
	counts := map[checks.Outcome]int{}
	inDebt := 0
	for _, c := range r {
		counts[c.Result.Outcome]++
		inDebt += min(len(c.Debts), 1)
	}
	summary := fmt.Sprintf("%d passed", counts[checks.Pass]+counts[checks.Slow])
	if counts[checks.Slow] > 0 {
		summary += fmt.Sprintf(" (%d slow)", counts[checks.Slow])
	}
	summary += fmt.Sprintf(", %d failed", counts[checks.Fail])
	if counts[noOutcome] > 0 {
		summary += fmt.Sprintf(", %d not run", counts[noOutcome])
	}
	if inDebt > 0 {
		summary += fmt.Sprintf("; %d with a write that is not undone", inDebt)
	}
	return summary
}

type jsonReport struct {
	OK      bool          `json:"ok"`
	Runs    []jsonRun     `json:"runs"`
	Skipped []jsonSkipped `json:"skipped"`
}

type jsonRun struct {
	apijson.Run
	Service     string         `json:"service"`
	Quarantined bool           `json:"quarantined"`
	Debts       []apijson.Debt `json:"debts,omitempty"`
}

type jsonSkipped struct {
	Journey     string `json:"journey"`
	Quarantined bool   `json:"quarantined"`
	Reason      string `json:"reason"`
	Address     string `json:"address,omitempty"`
}

// JSON has runs as the API gives them.
func (r Report) JSON() []byte {
	out := jsonReport{Runs: []jsonRun{}, Skipped: []jsonSkipped{}}
	for _, c := range r {
		if c.Err != nil {
			out.Skipped = append(out.Skipped, jsonSkipped{c.Journey.Name(), c.Quarantine != nil, c.notRun(), c.Address})
		} else {
			debts := apijson.Each(c.Debts, apijson.FromDebt)
			out.Runs = append(out.Runs, jsonRun{c.asJSON(), c.Journey.Service, c.Quarantine != nil, debts})
		}
	}
	out.OK = !r.Failed() && !r.Unproven() && len(out.Skipped) == 0
	return terminal.JSON(out)
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Trace   string        `xml:"system-out"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit has a test case for each journey. One that was not run is an error, since a skip would let a gate pass.
func (r Report) JUnit() []byte {
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
	suite := junitSuite{junitCounts: junitCounts{Name: "probe", Tests: len(r)}}
	var total time.Duration
	for _, c := range r {
		var trace strings.Builder
		Trace(terminal.New(&trace), c)
		test := junitCase{Name: c.name(), Class: c.Journey.Service, Time: seconds(c.Result.Duration), Trace: trace.String()}
		if f := c.Result.Failure; f != nil {
			suite.Failures++
			test.Failure = &junitProblem{string(f.Class), f.Step + ": " + f.Message, f.Message}
		} else if c.Err != nil {
			suite.Errors++
			test.Error = &junitProblem{"not_run", c.notRun(), c.notRun()}
		} else if len(c.Debts) > 0 {
			suite.Errors++
			test.Error = &junitProblem{string(checks.ClassCleanup), "not undone: " + c.Debts[0].Describe(), c.Debts[0].Reason}
		}
		suite.Cases = append(suite.Cases, test)
		total += c.Result.Duration
	}
	suite.Time = seconds(total)
	document, _ := xml.MarshalIndent(junitSuites{junitCounts: suite.junitCounts, Suite: suite}, "", "  ") // plain structs always encode
	return []byte(xml.Header + string(document) + "\n")
}
