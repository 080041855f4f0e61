// Package access has what the config, the store and the web handlers all know of people: roles, tokens and sign-ins.
package access

// Role says what someone may do.
type Role string

// The roles. The zero Role may do nothing.
const (
	// Viewer reads.
	Viewer Role = "viewer"
	// Responder also acknowledges, silences, pauses, runs and tells customers.
	Responder Role = "responder"
	// Admin may do everything.
	Admin Role = "admin"
	// Automation only asks the gate, marks deploys and checks in. It cannot read.
	Automation Role = "automation"
)

// Includes reports whether r may do all that other may.
func (r Role) Includes(other Role) bool {
	switch r {
	case Admin:
		return other == Admin || other == Responder || other == Viewer || other == Automation
	case Responder:
		return other == Responder || other == Viewer
	case Viewer, Automation:
		return other == r
	}
	return false
}
