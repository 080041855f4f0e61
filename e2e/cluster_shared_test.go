//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

var shared struct {
	once    sync.Once
	cluster *cluster
	undo    []func()
}

// sharedCluster returns the cluster that tests share, because one is slow to start. A test keeps to namespaces and accounts
// of its own, and never stops the API server: to lose contact, it puts a proxy in between.
func sharedCluster(t *testing.T) *cluster {
	t.Helper()
	shared.once.Do(func() {
		folder, err := os.MkdirTemp("", "cluster")
		probetest.Must(t, err)
		shared.undo = append(shared.undo, func() { _ = os.RemoveAll(folder) })
		shared.cluster = launchCluster(t, folder, func(name string, args ...string) func() { return launchShared(t, name, args...) })
	})
	if shared.cluster == nil {
		t.Fatal("the shared cluster did not start; see the first test that asked for it")
	}
	own := *shared.cluster
	own.t = t
	own.stopAPIServer = func() { t.Fatal("other tests are using this API server") }
	return &own
}

// launchShared starts a program that outlives the test t.
func launchShared(t *testing.T, name string, args ...string) (stop func()) {
	t.Helper()
	var output probetest.Output
	command := exec.Command(name, args...)
	command.Env = []string{"PATH=" + os.Getenv("PATH")}
	command.Stdout, command.Stderr = &output, &output
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a panic or a timeout skips stopSharedCluster
	probetest.Must(t, command.Start())
	stop = func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	shared.undo = append(shared.undo, stop)
	t.Cleanup(func() {
		if shared.cluster == nil {
			text := output.String()
			t.Logf("the end of %s's output:\n%s", name, text[max(0, len(text)-1500):])
		}
	})
	return stop
}

func stopSharedCluster() {
	for _, undo := range slices.Backward(shared.undo) {
		undo()
	}
}

func (c *cluster) namespace(name string) {
	c.t.Helper()
	c.create("/api/v1/namespaces", fmt.Sprintf(`{"metadata":{"name":%q}}`, name))
}

// auditPolicy has the API server note each request of a service account as it arrives.
const auditPolicy = `{"apiVersion":"audit.k8s.io/v1","kind":"Policy","omitStages":["ResponseStarted","ResponseComplete"],
	"rules":[{"level":"Metadata","userGroups":["system:serviceaccounts"]}]}`

type auditedRequest struct {
	Verb, RequestURI string
	User             struct{ Username string }
	At               time.Time `json:"requestReceivedTimestamp"`
}

// requestsOf returns what the API server has received from a service account since a time.
func (c *cluster) requestsOf(namespace, account string, since time.Time) (requests []auditedRequest) {
	c.t.Helper()
	for line := range strings.Lines(readFile(c.t, filepath.Join(c.folder, "audit.log"))) {
		if !strings.HasSuffix(line, "\n") {
			break // it is still being written
		}
		r := decode[auditedRequest](c.t, line)
		if r.User.Username == "system:serviceaccount:"+namespace+":"+account && !r.At.Before(since) {
			requests = append(requests, r)
		}
	}
	return requests
}
