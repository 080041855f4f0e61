//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/probe/probe/internal/testkit/probetest"
)

// cluster is a real etcd, kube-apiserver and the controllers of EndpointSlices, StatefulSets and Deployments, with a namespace
// named shop. It has no kubelet, so tests set the pods' status themselves.
type cluster struct {
	t             *testing.T
	folder, url   string
	admin         *http.Client
	apiFlags      []string
	stopAPIServer func()
	// launch starts one of the cluster's programs, which runs for as long as the cluster does.
	launch func(name string, args ...string) (stop func())
}

const (
	adminToken = "admin-token"
	shop       = "/api/v1/namespaces/shop"
)

// startCluster starts a cluster for one test. Only a test that stops it, or needs it empty, should prefer it to sharedCluster.
func startCluster(t *testing.T) *cluster {
	t.Helper()
	return launchCluster(t, t.TempDir(), func(name string, args ...string) func() { return start(t, nil, name, args...) })
}

func launchCluster(t *testing.T, folder string, launch func(name string, args ...string) (stop func())) *cluster {
	t.Helper()
	port, etcd, peer := freePort(), fmt.Sprint("http://127.0.0.1:", freePort()), fmt.Sprint("http://127.0.0.1:", freePort())
	c := &cluster{t: t, folder: folder, launch: launch, url: fmt.Sprint("https://127.0.0.1:", port)}
	launch("etcd", "--name=test", "--data-dir="+filepath.Join(c.folder, "etcd"),
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=test="+peer)
	awaitOK(t, http.DefaultClient, etcd+"/health")

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	probetest.Must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	probetest.Must(t, err)
	keyFile := c.write("sa.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
	c.apiFlags = []string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", "--cert-dir=" + c.folder, "--authorization-mode=RBAC", "--anonymous-auth=false",
		"--token-auth-file=" + c.write("tokens.csv", adminToken+",admin,admin,system:masters\n"), "--service-account-issuer=" + c.url,
		"--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
		"--service-cluster-ip-range=10.96.0.0/20", "--disable-admission-plugins=ServiceAccount",
		"--audit-policy-file=" + c.write("audit.json", auditPolicy), "--audit-log-path=" + filepath.Join(c.folder, "audit.log"),
	}
	c.startAPIServer()
	launch("kube-controller-manager", "--kubeconfig="+c.kubeconfig("admin", adminToken),
		"--controllers=endpointslice,statefulset,deployment,replicaset", "--leader-elect=false",
		"--bind-address=127.0.0.1", "--secure-port=0")
	c.create("/api/v1/nodes", `{"metadata":{"name":"node-1"}}`)
	c.create("/api/v1/namespaces", `{"metadata":{"name":"shop"}}`)
	return c
}

func (c *cluster) startAPIServer() {
	c.t.Helper()
	c.stopAPIServer = c.launch("kube-apiserver", c.apiFlags...)
	// The server writes its key after its certificate.
	probetest.Eventually(c.t, "a certificate", func() bool {
		_, err := os.Stat(filepath.Join(c.folder, "apiserver.key"))
		return err == nil
	})
	var err error
	c.admin, err = rest.HTTPClientFor(&rest.Config{
		Host: c.url, BearerToken: adminToken, Timeout: probetest.Patience,
		TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(c.folder, "apiserver.crt")},
	})
	probetest.Must(c.t, err)
	awaitOK(c.t, c.admin, c.url+"/readyz")
}

func (c *cluster) write(name, text string) string {
	return writeFile(c.t, filepath.Join(c.folder, name), text)
}

func (c *cluster) kubeconfig(name, token string) string {
	return c.write(name+".kubeconfig", fmt.Sprintf(`{"apiVersion":"v1","kind":"Config","current-context":"c",
		"clusters":[{"name":"c","cluster":{"server":%q,"certificate-authority":"apiserver.crt"}}],
		"users":[{"name":"u","user":{"token":%q}}],"contexts":[{"name":"c","context":{"cluster":"c","user":"u"}}]}`, c.url, token))
}

// sendAs returns the answer whatever its status.
func (c *cluster) sendAs(token, method, path, contentType, body string) (status int, answer []byte) {
	c.t.Helper()
	req, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	probetest.Must(c.t, err)
	req.Header.Set("Content-Type", contentType)
	req.Header.Set("Authorization", "Bearer "+token)
	res, err := c.admin.Do(req)
	probetest.Must(c.t, err)
	defer func() { _ = res.Body.Close() }()
	answer, err = io.ReadAll(res.Body)
	probetest.Must(c.t, err)
	return res.StatusCode, answer
}

func (c *cluster) send(method, path, contentType, body string) []byte {
	c.t.Helper()
	status, answer := c.sendAs(adminToken, method, path, contentType, body)
	if status/100 != 2 {
		c.t.Fatalf("%s %s: %s", method, path, answer)
	}
	return answer
}

func (c *cluster) create(path, object string) []byte {
	c.t.Helper()
	return c.send(http.MethodPost, path, "application/json", object)
}

const (
	slicesRule = `{"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["list","watch"]}`
	podsRule   = `{"apiGroups":[""],"resources":["pods"],"verbs":["list"]}`
)

// account returns the kubeconfig of a service account that may do only what the rules say, and only in shop.
func (c *cluster) account(name string, rules ...string) string {
	c.t.Helper()
	const rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/shop"
	c.create(shop+"/serviceaccounts", fmt.Sprintf(`{"metadata":{"name":%q}}`, name))
	c.create(rbac+"/roles", fmt.Sprintf(`{"metadata":{"name":%q},"rules":[%s]}`, name, strings.Join(rules, ",")))
	c.create(rbac+"/rolebindings", fmt.Sprintf(`{"metadata":{"name":%[1]q},`+
		`"roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":%[1]q},
		"subjects":[{"kind":"ServiceAccount","name":%[1]q,"namespace":"shop"}]}`, name))
	return c.kubeconfig(name, c.token("shop", name))
}

func (c *cluster) token(namespace, account string) string {
	c.t.Helper()
	answer := c.create("/api/v1/namespaces/"+namespace+"/serviceaccounts/"+account+"/token", `{"spec":{}}`)
	return decode[struct{ Status struct{ Token string } }](c.t, answer).Status.Token
}

// deploy makes the Service checkout, with a ready pod at each address.
func (c *cluster) deploy(appPort, managementPort int, ips ...string) {
	c.t.Helper()
	c.create(shop+"/services", fmt.Sprintf(`{"metadata":{"name":"checkout"},`+
		`"spec":{"selector":{"app":"checkout"},"ports":[{"name":"http","port":80,"targetPort":%d}]}}`, appPort))
	for i := range ips {
		c.create(shop+"/pods", fmt.Sprintf(
			`{"metadata":{"name":"checkout-%d","labels":{"app":"checkout","app.kubernetes.io/version":"1.4"}},
			"spec":{"nodeName":"node-1","containers":[{"name":"app","image":"none",`+
				`"ports":[{"containerPort":%d},{"name":"management","containerPort":%d}],
			"readinessProbe":{"httpGet":{"path":"/actuator/health/readiness","port":"management"}}}]}}`, i, appPort, managementPort))
	}
	c.setReady(true, ips...)
}

func (c *cluster) setReady(ready bool, ips ...string) {
	c.t.Helper()
	status := "False"
	if ready {
		status = "True"
	}
	for i, ip := range ips {
		c.send(http.MethodPatch, fmt.Sprintf("%s/pods/checkout-%d/status", shop, i), "application/merge-patch+json", fmt.Sprintf(
			`{"status":{"phase":"Running","podIP":%[1]q,"podIPs":[{"ip":%[1]q}],"conditions":[{"type":"Ready","status":%[2]q}]}}`,
			ip, status))
	}
}
