package netns

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const insideVariable = "TEST_IN_OWN_NAMESPACES"

// Run runs the body of a top-level test in a second process, as root of new user, network and mount namespaces.
// Only loopback is there, and ping is forbidden.
func Run(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		raiseLoopback(t)
		body()
		return
	}
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	command := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=5m", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	// Neither the machine's proxy nor its name service, which the C library may ask first, knows this network.
	command.Env = append(os.Environ(), insideVariable+"="+t.Name(), "NO_PROXY=*", "GODEBUG=netdns=go")
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	output, err := command.CombinedOutput()
	if command.ProcessState == nil {
		t.Fatalf("this test needs user namespaces; see Testing in CONTRIBUTING.md: %v", err)
	}
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("in its namespaces: %v\n%s", err, output)
	}
}

func raiseLoopback(t *testing.T) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	must(t, err)
	defer func() { _ = unix.Close(fd) }()
	request, err := unix.NewIfreq("lo")
	must(t, err)
	request.SetUint16(unix.IFF_UP)
	must(t, unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request))
}

// mustBeInside keeps a test from changing the real machine.
func mustBeInside(t *testing.T) {
	t.Helper()
	if os.Getenv(insideVariable) == "" {
		t.Fatal("call this within netns.Run")
	}
}

// Set changes a setting of the namespace's network, such as ipv4/icmp_echo_ignore_all.
func Set(t *testing.T, name, value string) {
	t.Helper()
	mustBeInside(t)
	must(t, os.WriteFile("/proc/sys/net/"+name, []byte(value), 0o600))
}

// AllowPing lets the test, and what it starts, ping.
func AllowPing(t *testing.T) {
	t.Helper()
	Set(t, "ipv4/ping_group_range", "0 0")
}

// SetHosts replaces the namespace's /etc/hosts.
func SetHosts(t *testing.T, lines ...string) {
	t.Helper()
	mustBeInside(t)
	path := filepath.Join(t.TempDir(), "hosts")
	must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	must(t, unix.Mount(path, "/etc/hosts", "", unix.MS_BIND, ""))
}

// must is not probetest.Must, since the tests of the packages that probetest imports come here too.
func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
