//go:build e2e

package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/probe/probe/internal/testkit/probetest"
)

// container stands in for a kubelet. It runs the real binary as a pod's spec says, as its user and in a root that has
// nothing but the binary and the pod's volumes. It shares the tests' network, so only one can run at a time.
type container struct {
	cluster *cluster
	pod     corev1.Pod
	root    string
	env     []string
	running *exec.Cmd
	log     probetest.Output
}

// podPorts is held by the test whose containers are running.
var podPorts sync.Mutex

// takePodPorts comes before a test's first container.
func takePodPorts(t *testing.T) {
	podPorts.Lock()
	t.Cleanup(podPorts.Unlock)
}

func get[T any](c *cluster, path string) T {
	c.t.Helper()
	return decode[T](c.t, c.send(http.MethodGet, path, "", ""))
}

func (c *cluster) runPod(pod corev1.Pod) *container {
	t := c.t
	t.Helper()
	api, err := url.Parse(c.url)
	probetest.Must(t, err)
	k := &container{
		cluster: c, pod: pod, root: t.TempDir(),
		env: []string{"KUBERNETES_SERVICE_HOST=" + api.Hostname(), "KUBERNETES_SERVICE_PORT=" + api.Port()},
	}
	k.fillRoot()
	spec := pod.Spec.Containers[0]
	args := slices.Clone(spec.Args)
	for _, variable := range spec.Env {
		value := variable.Value
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			value = k.secret(from.SecretKeyRef.Name)[from.SecretKeyRef.Key]
		} else if from != nil && from.FieldRef.FieldPath == "metadata.name" {
			value = pod.Name
		}
		k.env = append(k.env, variable.Name+"="+value)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "$("+variable.Name+")", value)
		}
	}
	k.running = k.command(args...)
	k.running.Stderr = &k.log
	probetest.Must(t, k.running.Start())
	t.Cleanup(func() {
		k.kill()
		if t.Failed() {
			t.Logf("%s's log:\n%s", pod.Name, k.log.String())
		}
	})
	for _, probe := range []*corev1.Probe{spec.StartupProbe, spec.LivenessProbe, spec.ReadinessProbe} {
		probetest.Eventually(t, pod.Name+" to pass "+probe.HTTPGet.Path, func() bool { return k.check(probe) == http.StatusOK })
	}
	return k
}

func (k *container) secret(name string) map[string]string {
	files := map[string]string{}
	for key, value := range get[corev1.Secret](k.cluster, "/api/v1/namespaces/"+k.pod.Namespace+"/secrets/"+name).Data {
		files[key] = string(value)
	}
	return files
}

func (k *container) filesOf(volume corev1.Volume) map[string]string {
	files := map[string]string{}
	switch {
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			path := "/api/v1/namespaces/" + k.pod.Namespace + "/configmaps/" + source.ConfigMap.Name
			maps.Copy(files, get[corev1.ConfigMap](k.cluster, path).Data)
		}
	case volume.Secret != nil && len(volume.Secret.Items) > 0:
		for _, item := range volume.Secret.Items {
			files[item.Path] = k.secret(volume.Secret.SecretName)[item.Key]
		}
	case volume.Secret != nil:
		return k.secret(volume.Secret.SecretName)
	}
	return files
}

func (k *container) fillRoot() {
	c, t := k.cluster, k.cluster.t
	binary, err := exec.LookPath("probe")
	probetest.Must(t, err)
	probetest.Must(t, os.Chmod(writeFile(t, filepath.Join(k.root, "probe"), readFile(t, binary)), 0o500))
	mount := func(path string, files map[string]string, readOnly bool) {
		folder := filepath.Join(k.root, path)
		probetest.Must(t, os.MkdirAll(folder, 0o700))
		for name, text := range files {
			writeFile(t, filepath.Join(folder, name), text)
		}
		if readOnly {
			probetest.Must(t, os.Chmod(folder, 0o500))
		}
	}
	for _, m := range k.pod.Spec.Containers[0].VolumeMounts {
		volume := slices.IndexFunc(k.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name })
		mount(m.MountPath, k.filesOf(k.pod.Spec.Volumes[volume]), m.ReadOnly)
	}
	if *k.pod.Spec.AutomountServiceAccountToken {
		mount("/var/run/secrets/kubernetes.io/serviceaccount", map[string]string{
			"token":     c.token(k.pod.Namespace, k.pod.Spec.ServiceAccountName),
			"namespace": k.pod.Namespace,
			"ca.crt":    readFile(t, filepath.Join(c.folder, "apiserver.crt")),
		}, true)
	}
	for _, alias := range k.pod.Spec.HostAliases {
		mount("/etc", map[string]string{"hosts": alias.IP + " " + strings.Join(alias.Hostnames, " ") + "\n"}, true)
	}
	mount("/", nil, *k.pod.Spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem)
}

func (k *container) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(k.cluster.t.Context(), "/probe", args...)
	user := k.pod.Spec.SecurityContext
	command.Env, command.Dir, command.Stdin = k.env, "/", strings.NewReader("")
	command.SysProcAttr = &syscall.SysProcAttr{
		Chroot: k.root, Cloneflags: syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: int(*user.RunAsUser), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: int(*user.RunAsGroup), HostID: os.Getgid(), Size: 1}},
	}
	return command
}

// exec is kubectl exec.
func (k *container) exec(args ...string) string {
	k.cluster.t.Helper()
	output, err := k.command(args...).CombinedOutput()
	if err != nil {
		k.cluster.t.Fatalf("probe %s: %v\n%s", args, err, output)
	}
	return string(output)
}

// fetch asks a named port at a pod's address and, like a kubelet, takes any certificate. The status is 0 for no answer.
func (k *container) fetch(scheme, port, path, token string) (status int, body string) {
	ports := k.pod.Spec.Containers[0].Ports
	number := ports[slices.IndexFunc(ports, func(p corev1.ContainerPort) bool { return p.Name == port })].ContainerPort
	req, err := http.NewRequest(http.MethodGet, fmt.Sprintf("%s://%s:%d%s", scheme, podIPs[0], number, path), nil)
	probetest.Must(k.cluster.t, err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	client := http.Client{
		Timeout:   probetest.Patience,
		Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	}
	res, err := client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = res.Body.Close() }()
	text, _ := io.ReadAll(res.Body)
	return res.StatusCode, string(text)
}

func (k *container) check(probe *corev1.Probe) int {
	status, _ := k.fetch(strings.ToLower(string(probe.HTTPGet.Scheme)), probe.HTTPGet.Port.StrVal, probe.HTTPGet.Path, "")
	return status
}

// terminate sends SIGTERM, and kills the process at the end of its grace period. wait fails unless it exits cleanly before.
func (k *container) terminate() (wait func()) {
	t := k.cluster.t
	probetest.Must(t, k.running.Process.Signal(syscall.SIGTERM))
	grace := time.Duration(*k.pod.Spec.TerminationGracePeriodSeconds) * time.Second
	deadline := time.AfterFunc(grace, func() { _ = k.running.Process.Kill() })
	return func() {
		t.Helper()
		defer deadline.Stop()
		probetest.Must(t, k.running.Wait())
	}
}

func (k *container) kill() {
	_ = k.running.Process.Kill()
	_ = k.running.Wait()
}
