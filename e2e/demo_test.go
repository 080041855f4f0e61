//go:build e2e

package e2e

import (
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestDemoPagesForABrokenBundleThatHTTPMisses(t *testing.T) {
	t.Log(probetest.New(t, "").Expect("demo --exit --scenario broken-bundle", 0,
		"ALERT", "Likely cause: app.js", "SyntaxError", "The HTTP journeys still pass",
		"/screenshot?incident=", "RESOLVED", "No order was placed"))
}
