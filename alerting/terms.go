package alerting

import (
	"reflect"
	"time"
)

// terms are how a journey's runs are judged. They never change, so journeys that differ only in name share them.
type terms struct {
	Journey // without its name
	weights weights
}

// termsPool finds the terms that an earlier journey of the same config has.
type termsPool map[termsKey]*terms

// termsKey has what most often differs between journeys.
type termsKey struct {
	origin            string
	interval, timeout time.Duration
}

func (p termsPool) of(journey Journey) *terms {
	journey.Name = ""
	key := termsKey{journey.Origin, journey.Interval, journey.Timeout}
	// No two functions are deeply equal, so a journey with an uneven schedule shares with none.
	if known := p[key]; known == nil || !reflect.DeepEqual(&known.Journey, &journey) {
		p[key] = &terms{journey, weightsFor(journey.Rule, journey.Interval)}
	}
	return p[key]
}
