//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/probe/probe/internal/testkit/probetest"
)

// The first release of a cluster installs the CRD, so two must not both take themselves for the first.
var installing sync.Mutex

// installChart makes the namespace home, and installs the chart there as the release probe. Its pod never starts, for want of
// a kubelet. values is YAML, such as {kubernetes: {journeys: true, namespaces: [a]}, rbac: {secrets: true}}, and the
// namespaces that it lists must exist. It returns the kubeconfig of the chart's ServiceAccount, which is named probe.
func (c *cluster) installChart(home, values string) (kubeconfig string) {
	c.t.Helper()
	installing.Lock()
	defer installing.Unlock()
	c.namespace(home)
	c.helmIn(home, "install", "probe", chart, "--set=image.repository=probe,image.tag=test",
		"--values="+c.write(home+".values.yaml", values))
	const crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/journeys.probe.monitoring"
	if status, _ := c.sendAs(adminToken, http.MethodGet, crd, "", ""); status == http.StatusOK {
		c.awaitServed("/apis/probe.monitoring/v1alpha1/journeys")
	}
	return c.kubeconfig(home, c.token(home, "probe"))
}

func (c *cluster) helmIn(home string, args ...string) {
	c.t.Helper()
	flags := []string{"--kubeconfig=" + c.kubeconfig(home+".helm", adminToken), "--namespace=" + home}
	mustRun(c.t, "helm", slices.Concat(flags, args)...)
}

// awaitServed waits until a new kind can be listed.
func (c *cluster) awaitServed(path string) {
	c.t.Helper()
	probetest.Eventually(c.t, fmt.Sprint(path, " to be served"), func() bool {
		status, _ := c.sendAs(adminToken, http.MethodGet, path, "", "")
		return status == http.StatusOK
	})
}
