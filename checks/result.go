package checks

import (
	"encoding/hex"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step/httpstep"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes of a run.
const (
	Pass Outcome = "pass"
	Slow Outcome = "slow"
	Fail Outcome = "fail"
)

// Trigger is why a run started.
type Trigger string

// The triggers of a run.
const (
	Scheduled Trigger = "schedule"
	Confirm   Trigger = "confirm"
	Manual    Trigger = "manual"
	// Gate marks a run that judges a release. Like a run at a pod it has a Target, and says nothing of what customers meet.
	Gate Trigger = "gate"
)

// Class is the kind of a failure.
type Class string

// The classes of failure.
const (
	ClassDNS        Class = "dns"        // the name did not resolve
	ClassConnect    Class = "connect"    // no connection could be made
	ClassTLS        Class = "tls"        // the handshake or the certificate failed
	ClassTimeout    Class = "timeout"    // connected, but the journey's time ran out
	ClassConnection Class = "connection" // the connection broke before the answer was complete
	ClassRedirect   Class = "redirect"   // a redirect that probe may not follow
	ClassStatus     Class = "status"     // an unexpected status
	ClassBody       Class = "body"       // a body that is too large, undecodable or not JSON
	ClassExpect     Class = "expect"     // an expectation was false or could not be evaluated
	ClassCapture    Class = "capture"    // a capture could not be evaluated
	ClassTemplate   Class = "template"   // a template could not be filled in
	ClassAuth       Class = "auth"       // the token server gave no token
	ClassGuard      Class = "guard"      // the guard refused to send the request
	ClassProof      Class = "proof"      // a dry run was accepted but not proven: it may have been a real write
	// ClassHeld never comes from [Journey.Run]. It marks a scheduled run that was held back because dry runs like its own
	// are failing. Such a run counts against uptime, but is no evidence of an outage.
	ClassHeld Class = "held"
	// ClassCleanup marks a run that stopped before its first write, because the server would not prove an earlier one undone.
	// It says nothing of what customers meet.
	ClassCleanup Class = "cleanup"
)

// Result is one finished run. It holds no secrets.
type Result struct {
	Journey   string
	StartedAt time.Time
	Duration  time.Duration
	Outcome   Outcome
	Trigger   Trigger
	// Location names where probe ran; Target names a pod, and is empty for the service's own path.
	Location, Target string
	TraceID          TraceID
	// Address is the one of Addresses that a journey with [Spec.EachAddress] was held to. Both are empty if the run failed
	// before it had looked its host up. Addresses is not stored.
	Address   string
	Addresses []string
	// Failure is set exactly when Outcome is Fail.
	Failure *Failure
	// Message is what a job said when it checked in.
	Message string
	// Vars has the values that the run drew for the journey's vars, without secrets. It is filled in if the run did not
	// pass, or RunOptions.KeepAnswers is set.
	Vars map[string]string
	// Certificates has one for each server that the run met over TLS.
	Certificates []Certificate
	// Steps ends with the step that failed, if one did.
	Steps []StepResult
	// AtPod names the steps whose last request went to the run's [Pod], and not elsewhere after a redirect. It is not stored.
	AtPod []string `json:"-"`
	// Writes names the steps with UndoneBy that may have been sent.
	Writes []string
	// Cleanup has the cleanup steps that were taken. Their time is no part of Duration.
	Cleanup []CleanupResult
	// Browser is set if the step that failed, or the longest of a slow run, is a browser step or a request of its page.
	Browser *BrowserLog `json:"-"`
	// StoppedAtCleanup says that the last of Steps is a cleanup step, which failed to undo an earlier run's write. It is not stored.
	StoppedAtCleanup bool `json:"-"`
}

// CleanupResult is one cleanup step of a run.
type CleanupResult struct {
	StepResult
	// Failure is nil if the step passed.
	Failure *Failure
	// Earlier says that it was taken before the run's first write, for the debt of an earlier run.
	Earlier bool
}

// Failure says where a run failed, and what was seen there.
type Failure struct {
	Step    string `json:"step"`
	Class   Class  `json:"class"`
	Message string `json:"message"`
	// Unconfirmed marks a dry run whose answer proves nothing either way.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Refusal is set if the server turned probe itself away, or probe blocked a new request of the page.
	Refusal Refusal `json:"refusal,omitempty"`
}

// StepResult is one step of a run.
type StepResult struct {
	Name string
	// Method is the HTTP method, or else GRPC, WEBSOCKET, TCP, TLS, DNS, PING or BROWSER.
	Method string
	// URL is the step's URL as written, with templates unfilled and secrets hidden.
	URL string
	// Status is the HTTP status. It is zero when no answer came, and for other protocols.
	Status        int
	Redirects     int
	Duration      time.Duration
	Timings       Timings
	ServerTimings []ServerTiming
	// Paused is how much of Duration a poll spent between its tries.
	Paused time.Duration `json:",omitzero"`
	// Checks is filled in if the run did not pass, or RunOptions.Trace is set.
	Checks []Check
	// Transcript is filled in if RunOptions.Transcript is set. Its lines start with > for sent, < for received and * for a remark.
	Transcript string
	// Answer is set for the step that failed, and for the longest step of a slow run. With RunOptions.KeepAnswers every
	// step has one.
	Answer *Answer
	// LastPass is set beside the Answer of a step that did not pass, if the journey has passed before. A cleanup step
	// has none, and nor has a step whose Answer is a token server's.
	LastPass *PassingAnswer
	// Curl is a shell command that repeats an HTTP step that did not pass, unless it could write. It names secrets as
	// variables, and does not hold them.
	Curl string
	// Page is set for a browser step. It is not stored.
	Page *Page `json:"-"`
}

// IsHTTP reports whether the step is plain HTTP or GraphQL.
func (s StepResult) IsHTTP() bool { return httpstep.IsMethod(s.Method) }

// Timings splits a step into phases, summed over its redirects. A reused connection has only FirstByte. All are
// zero if probe itself was stalled for a quarter of the step.
type Timings struct {
	DNS, Connect, TLS time.Duration
	// FirstByte runs from sending the request until the answer's headers have arrived.
	FirstByte time.Duration
}

// Check is a proof or an expectation, with the values it saw.
type Check struct {
	Expression string `json:"expression"`
	Proof      bool   `json:"proof,omitempty"`
	Passed     bool   `json:"passed"`
	Seen       string `json:"seen,omitempty"`
}

// ServerTiming is a duration that the server reported in a Server-Timing header or trailer.
type ServerTiming struct {
	Name     string
	Duration time.Duration
}

// Certificate is the one of a server's chain that expires first.
type Certificate struct {
	// Address is the server's host and port, as the journey names them. Subject is the certificate's name.
	Address, Subject    string
	NotBefore, NotAfter time.Time
}

// TraceID is the W3C trace id that all of a run's requests carry.
type TraceID [16]byte

// String is the id in hex, or "" for the zero id.
func (id TraceID) String() string {
	if id == (TraceID{}) {
		return ""
	}
	return hex.EncodeToString(id[:])
}

// SpanID returns the parent id that a step's requests carry. Step 0 is the first; -1 is the run as a whole.
func (id TraceID) SpanID(step int) (span [8]byte) { return report.TraceID(id).SpanID(step) }
