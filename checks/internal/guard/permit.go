package guard

import "net/http"

// Ground is the reason why something may be sent.
type Ground int

const (
	// Refused is the zero value, so whatever nobody has classified cannot write.
	Refused Ground = iota
	// SafeMethod is for GET, HEAD and OPTIONS, and for a connection that only listens or looks a name up.
	SafeMethod
	// ProvenRead is for a POST whose content was parsed and found to be a read.
	ProvenRead
	// ProvenEachTime is for a POST that is a read only if its [Request] says ProvenRead.
	ProvenEachTime
	// DeclaredReadOnly is for a POST, or for messages, that the author says write nothing. It is good once in a run.
	DeclaredReadOnly
	// DryRun is for a request that carries a marker. It is good once in a run.
	DryRun
	// Undone is for a write that a cleanup step undoes. It is good once in a run, after [Guard.Open].
	Undone
	// Undo is for that cleanup step. It is good once after each [Guard.Open].
	Undo
)

// Permit says what one sender may send. The guard tells permits apart by their address.
// Journeys share those whose ground is SafeMethod, so none may change once it is compiled.
type Permit struct {
	Ground Ground
	// IsCleanup exempts the request from a quarantine, which must not strand what the run has written.
	IsCleanup bool
	// Method and Origin are the only ones that the ground holds for. Any other request needs a safe method.
	Method string
	Origin Origin
	// Marker is added to a dry run.
	Marker Marker
	// Label names what is sent in a refusal. The default is Method.
	Label string
	// IfUnproven is the refusal of a request that is not ProvenRead, if the ground is ProvenEachTime.
	IfUnproven error
}

// IsForOneUse reports whether the permit is good only once in a run.
func (p *Permit) IsForOneUse() bool {
	return p.Ground == DeclaredReadOnly || p.Ground == DryRun || p.Writes()
}

// Writes reports whether the request is declared to write, whatever its method.
func (p *Permit) Writes() bool { return p.Ground == Undone || p.Ground == Undo }

// ShowsRead reports whether the request is known to be a read, and so may be sent more than once.
func (p *Permit) ShowsRead(r Request) bool {
	if IsSafeMethod(r.Method) {
		return p.Ground != DryRun && !p.Writes()
	}
	proven := p.Ground == ProvenRead || p.Ground == ProvenEachTime && r.ProvenRead
	return proven && r.Method == http.MethodPost
}

// IsSafeMethod reports whether HTTP defines the method as one that writes nothing.
func IsSafeMethod(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}
