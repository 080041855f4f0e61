package audit

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/testkit/kubetest"
)

func TestASilentClusterIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server kubetest.Server
		server.SetFaults(func(kubetest.Request) kubetest.Fault { return kubetest.Hang })
		api := server.Cluster()
		c := load(t, "kubernetes: {discover: true, namespaces: [a, b, c]}")
		var report Report
		began := time.Now()
		report.addUnwatched(t.Context(), c, nil, func(cluster.Address) *cluster.Cluster { return api })
		if took := time.Since(began); took > 20*time.Second || len(report.NotChecked) != 3 {
			t.Errorf("it took %s, and left the gaps %q", took, report.NotChecked)
		}
	})
}
