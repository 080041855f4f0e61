package main

import (
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestCheckTakesTheNameOfAMatrixOrOfOneOfItsJourneys(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, `journeys:
  - {name: price, matrix: {sku: [A1, B2]}, steps: [{url: "http://127.0.0.1:1/${matrix.sku}"}]}
  - {name: price (old), steps: [{url: "http://127.0.0.1:1/"}]}`)
	p.Expect("check price", 1, "price (A1)", "price (B2)", "2 failed")
	if output, code := p.Command("check", "price (B2)"); code != 1 || !strings.Contains(output, "0 passed, 1 failed") {
		t.Errorf("exit code %d:\n%s", code, output)
	}
}
