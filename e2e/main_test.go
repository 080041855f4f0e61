//go:build e2e

// Package e2e tests the built binary against real programs. Run it with make e2e, which installs them and provides a
// private network namespace.
package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// podIPs are on the namespace's loopback device. EndpointSlices refuse 127.0.0.0/8.
var podIPs = []string{"10.244.0.2", "10.244.0.3", "10.244.0.4"}

func TestMain(m *testing.M) {
	for _, ip := range podIPs {
		listener, err := net.Listen("tcp", ip+":0")
		if err != nil {
			fmt.Fprintln(os.Stderr, "these tests need their own network namespace; run make e2e")
			os.Exit(1)
		}
		_ = listener.Close()
	}
	code := m.Run()
	stopSharedCluster()
	os.Exit(code)
}

var lastPort atomic.Int32

// freePort counts up from below the ephemeral range. Nothing else is in the namespace.
func freePort() int { return 24000 + int(lastPort.Add(1)) }

// start runs a program until the test ends, or until stop is called.
func start(t *testing.T, env []string, name string, args ...string) (stop func()) {
	t.Helper()
	var output probetest.Output
	command := exec.Command(name, args...)
	command.Env, command.Stdout, command.Stderr = append([]string{"PATH=" + os.Getenv("PATH")}, env...), &output, &output
	command.WaitDelay = time.Second
	probetest.Must(t, command.Start())
	stop = func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	t.Cleanup(func() {
		stop()
		if t.Failed() {
			text := output.String()
			t.Logf("the end of %s's output:\n%s", name, text[max(0, len(text)-1500):])
		}
	})
	return stop
}

// run runs a program to its end, and returns all that it printed.
func run(t *testing.T, name string, args ...string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*probetest.Patience)
	defer cancel()
	output, err := exec.CommandContext(ctx, name, args...).CombinedOutput()
	return string(output), err
}

func mustRun(t *testing.T, name string, args ...string) string {
	t.Helper()
	output, err := run(t, name, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, output)
	}
	return output
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	probetest.Must(t, err)
	return string(text)
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	probetest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	probetest.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func decode[T any, Text string | []byte](t *testing.T, text Text) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func awaitOK(t *testing.T, client *http.Client, url string) {
	t.Helper()
	probetest.Eventually(t, url, func() bool {
		res, err := client.Get(url)
		return err == nil && res.Body.Close() == nil && res.StatusCode == http.StatusOK
	})
}

func slackNotifier(slack *slacktest.Server) string {
	return fmt.Sprintf("notifiers: [{name: oncall, slack: {token: %q, channel: %q, api_url: %q}}]\n",
		slacktest.Token, slacktest.Channel, slack.APIURL())
}

// awaitMessage returns the first message that has the text.
func awaitMessage(t *testing.T, slack *slacktest.Server, text string) (found slacktest.Message) {
	t.Helper()
	probetest.Eventually(t, "Slack to say "+text, func() bool {
		for _, found = range slack.Messages() {
			if strings.Contains(found.FirstText, text) {
				return true
			}
		}
		return false
	})
	return found
}
