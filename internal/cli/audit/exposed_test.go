package audit

import (
	"strings"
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

func TestANamespaceWithoutServicesIsNamedAsAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server kubetest.Server
		api := server.Cluster()
		var report Report
		c := load(t, "kubernetes: {discover: true}")
		report.addUnwatched(t.Context(), c, []string{"shpo"}, func(cluster.Address) *cluster.Cluster { return api })
		if len(report.NotChecked) != 1 || !strings.Contains(report.NotChecked[0], "shpo: probe saw no Service") {
			t.Errorf("the gaps are %q", report.NotChecked)
		}
	})
}
