package cluster_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/testkit/kubetest"
	"github.com/probe/probe/internal/testkit/probetest"
)

func serve(t *testing.T, handler http.Handler) (url string) {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func at(kubeconfig string) *cluster.Cluster {
	return cluster.At(cluster.Address{Kubeconfig: kubeconfig})
}

func TestAKubeconfigIsTakenUpOnceItIsThere(t *testing.T) {
	api := &kubetest.Server{}
	api.Put("things", "shop", "a", nil, `"size":3`)
	path := filepath.Join(t.TempDir(), "late")
	_, err := cluster.Get[thing](t.Context(), at(path), kind("things"), cluster.OwnNamespace, "a")
	if err == nil || !strings.HasPrefix(err.Error(), "load the kubeconfig") {
		t.Errorf("without the file: %v", err)
	}
	probetest.Must(t, os.Rename(kubetest.Kubeconfig(t, serve(t, api), "{}"), path))
	if got, err := cluster.Get[thing](t.Context(), at(path), kind("things"), cluster.OwnNamespace, "a"); got.Size != 3 {
		t.Errorf("with it: %v, %v", got, err)
	}
	if _, err := cluster.Get[thing](t.Context(), at(path), kind("things"), "shop", "b"); !errors.Is(err, cluster.ErrNotFound) {
		t.Errorf("an object that is not there: %v", err)
	}
}

func TestTwoKubeconfigsOfOneServerShareItsPause(t *testing.T) {
	api := &kubetest.Server{}
	server := serve(t, api) + "/" + t.Name() // so that the pause cannot meet another test that gets this port
	api.SetFaults(func(kubetest.Request) kubetest.Fault { return kubetest.Refuse(http.StatusTooManyRequests, 30, "") })
	for _, patience := range []time.Duration{probetest.Patience, 50 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		_, err := cluster.List[thing](ctx, at(kubetest.Kubeconfig(t, server, "{}")), cluster.Query{Kind: kind("things")}, "shop")
		cancel()
		if asked := len(api.Requests(time.Time{})); !errors.Is(err, cluster.ErrThrottled) || asked != 1 {
			t.Errorf("%v, after %d requests", err, asked)
		}
	}
}

func TestWritesGoWhereTheyShouldAndANameCannotLeadElsewhere(t *testing.T) {
	got := make(chan string, 3)
	c := at(kubetest.Kubeconfig(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- fmt.Sprint(r.Method, " ", r.URL.Path, " ", r.Header.Get("Content-Type"), " ", string(body))
		_, _ = w.Write(body)
	})), "{}"))
	probetest.Must(t, cluster.PatchStatus(t.Context(), c, kind("things"), "shop", "a", thing{Size: 1}))
	probetest.Must(t, cluster.Create(t.Context(), c, cluster.Kind{Version: "v1", Resource: "events"}, "shop", thing{Size: 2}))
	for _, want := range []string{
		`PATCH /apis/example.test/v1/namespaces/shop/things/a/status application/merge-patch+json {"size":1}`,
		`POST /api/v1/namespaces/shop/events application/json {"size":2}`,
	} {
		if sent := <-got; sent != want {
			t.Errorf("sent %s, want %s", sent, want)
		}
	}
	for _, name := range []string{"", "..", "../../other/things/a", "%2e%2e"} {
		if _, err := cluster.Get[thing](t.Context(), c, kind("things"), "shop", name); err == nil || len(got) > 0 {
			t.Errorf("the name %q was sent", name)
		}
	}
}

func idToken(expires time.Time) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, expires.Unix())) + ".c2ln"
}

func TestAnOIDCTokenIsRenewedEvenIfTheKubeconfigCannotBeWritten(t *testing.T) {
	for _, isWritable := range []bool{true, false} {
		fresh := idToken(time.Now().Add(time.Hour))
		issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if r.FormValue("refresh_token") == "first" {
				_, _ = fmt.Fprintf(w, `{"access_token":"a","token_type":"Bearer","id_token":%q,"refresh_token":"second"}`, fresh)
				return
			}
			_, _ = fmt.Fprintf(w, `{"token_endpoint":"http://%s/token"}`, r.Host)
		}))
		t.Cleanup(issuer.Close)
		server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+fresh {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = w.Write([]byte("{}"))
		}))
		path := kubetest.Kubeconfig(t, server, fmt.Sprintf(`{"auth-provider":{"name":"oidc","config":
			{"idp-issuer-url":%q,"client-id":"probe","refresh-token":"first","id-token":%q}}}`, issuer.URL, idToken(time.Unix(1, 0))))
		if !isWritable {
			// client-go's lock stops a write, even for root.
			probetest.Must(t, os.WriteFile(path+".lock", nil, 0o600))
		}
		_, err := cluster.Get[thing](t.Context(), at(path), kind("things"), "shop", "a")
		probetest.Must(t, err)
		text, err := os.ReadFile(path)
		probetest.Must(t, err)
		if isSaved := strings.Contains(string(text), "second"); isSaved != isWritable {
			t.Errorf("writable: %t, but the new refresh token is saved: %t", isWritable, isSaved)
		}
	}
}
