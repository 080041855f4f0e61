// Package command checks the changes that operators fill in, silences and bulletins, and passes them on.
// The API and the dashboard both write through it, so they accept and refuse the same things.
package command

import (
	"fmt"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
)

const longestReason = 500

// Silencer starts silences.
type Silencer interface {
	Silence(s alerting.Silence) (alerting.Silence, error)
}

// Silence starts a silence in the name of actor. Whether to believe the request's own By is for the caller to say.
// Every silence must end, because one that is forgotten loses real alerts.
func Silence(silencer Silencer, request apijson.SilenceRequest, actor string) (alerting.Silence, error) {
	duration, err := humanize.ParseDuration(request.Duration)
	s := alerting.Silence{
		Service: request.Service,
		Until:   time.Now().Add(duration),
		By:      actor,
		Reason:  humanize.Line(request.Reason, longestReason),
	}
	switch {
	case s.Service == "":
		return s, refusal.Invalid(`service is missing; name one, or "*" for all`)
	case err != nil:
		return s, refusal.Invalid(fmt.Sprintf("duration %q is not usable: %v", request.Duration, err))
	case duration <= 0 || duration > apijson.LongestSilence:
		return s, refusal.Invalid("duration must be more than zero and at most 30d")
	case s.Reason == "":
		return s, refusal.Invalid("reason is missing; say why, for whoever finds the silence")
	}
	return silencer.Silence(s)
}
