package operator

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
)

func TestARolloutHasOneMarkerWhoeverTellsOfItFirst(t *testing.T) {
	db, err := store.Open(t.Context(), store.Options{Path: filepath.Join(t.TempDir(), "probe.db")})
	probetest.Must(t, err)
	defer func() { probetest.Must(t, db.Close(t.Context())) }()
	d, err := LoadDeploys(t.Context(), db.Internal(insider.Key{}))
	probetest.Must(t, err)

	d.mark(alerting.Deploy{Service: "pay", Version: "v2", By: "ci"})
	d.markRollout("pay", "2.0", "bbb")
	d.markRollout("pay", "1.0", "aaa") // a rollback by hand
	d.markRollout("pay", "1.0", "ccc") // a change of settings
	d.markRollout("pay", "3.0", "ddd")
	d.mark(alerting.Deploy{Service: "pay", Version: "3.0", By: "ci"})

	var got []string
	for _, marker := range d.Recent("pay") {
		got = append(got, marker.Version+" by "+marker.By)
	}
	if want := []string{"v2 by ci", "1.0 by Kubernetes", "1.0 (ccc) by Kubernetes", "3.0 by Kubernetes"}; !slices.Equal(got, want) {
		t.Errorf("the markers are %q, want %q", got, want)
	}
}
