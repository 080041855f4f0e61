package alerting

// Quorum says at how many locations a journey must be in trouble before its service is.
// It is Majority, All, Any, or a count in digits. Empty means Majority.
type Quorum string

// The quorums that have names. Each is of the locations that have a vote.
const (
	Majority Quorum = "majority"
	All      Quorum = "all"
	Any      Quorum = "any"
)

// Outvoted excuses a run from a location that sees something else than the quorum does.
const Outvoted Excuse = "outvoted"

// LocationVerdict is what one location says. One that has no vote says NoData.
type LocationVerdict struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
}
