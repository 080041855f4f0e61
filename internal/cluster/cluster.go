// Package cluster is probe's only client of the Kubernetes API. Every request to an API server passes one limiter.
//
// It speaks JSON and decodes into the caller's own types. client-go supplies the kubeconfig, TLS and credentials; its
// generated clients would load every API group into the binary.
package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // registers the auth provider of that name
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/probe/probe/internal/version"
)

// Address names a cluster. With no kubeconfig, it is $KUBECONFIG, ~/.kube/config or the cluster that probe runs in.
type Address struct{ Kubeconfig, Context string }

// Cluster is the way to one API server. Its methods are safe for concurrent use.
type Cluster struct {
	// load makes a connection, and version changes when it should be made again.
	load    func() (*connection, error)
	version func() string

	mu      sync.Mutex
	current *connection
}

type connection struct {
	client    *http.Client
	server    *url.URL
	namespace string // of the context, or of probe's pod
	limiter   *limiter
	version   string
	// suspect is set after a failure that new credentials or a new address might mend.
	suspect atomic.Bool
}

// An API server sees the process as one client, so these belong to the process.
var (
	clusters registry[Address, *Cluster]
	limiters registry[string, *limiter] // by server, since two kubeconfigs may name the same one
)

type registry[K comparable, V any] struct {
	mu    sync.Mutex
	known map[K]V
}

func (r *registry[K, V]) get(key K, create func() V) V {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known == nil {
		r.known = map[K]V{}
	}
	if _, ok := r.known[key]; !ok {
		r.known[key] = create()
	}
	return r.known[key]
}

// At returns the cluster that is shared by all who name this address. It reads and sends nothing: a kubeconfig that is
// missing or wrong is an error of each request, until it is mended.
func At(a Address) *Cluster {
	return clusters.get(a, func() *Cluster { return &Cluster{load: a.load, version: a.version} })
}

// Through returns a cluster that is reached with the given client, and shares nothing with any other.
func Through(client *http.Client, server *url.URL, namespace string) *Cluster {
	own := newLimiter()
	return &Cluster{
		version: func() string { return "" },
		load: func() (*connection, error) {
			return &connection{client: client, server: server, namespace: namespace, limiter: own}, nil
		},
	}
}

// Namespace is what [OwnNamespace] stands for. It sends nothing.
func (c *Cluster) Namespace() (string, error) {
	conn, err := c.connect()
	if err != nil {
		return "", err
	}
	return conn.namespace, nil
}

func (c *Cluster) connect() (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	version := c.version()
	if c.current != nil && c.current.version == version && !c.current.suspect.Load() {
		return c.current, nil
	}
	conn, err := c.load()
	if err != nil {
		return nil, err
	}
	conn.version = version
	c.current = conn
	return conn, nil
}

func (a Address) loadingRules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = a.Kubeconfig
	rules.MigrationRules = nil // they would copy files in the home folder
	return rules
}

// version changes when one of the kubeconfig files does.
func (a Address) version() string {
	var stamp strings.Builder
	for _, path := range a.loadingRules().GetLoadingPrecedence() {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

// silenceClientGo keeps its lines out of probe's log. Errors come back to the caller, which logs them once.
var silenceClientGo = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

func (a Address) load() (*connection, error) {
	silenceClientGo()
	overrides := &clientcmd.ConfigOverrides{CurrentContext: a.Context}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(a.loadingRules(), overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("probe is not in a cluster and found no kubeconfig; set kubeconfig: or $KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("find the namespace: %w", err)
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	config.UserAgent = version.UserAgent
	if config.AuthConfigPersister != nil {
		config.AuthConfigPersister = savedIfPossible{config.AuthConfigPersister}
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	return &connection{client: client, server: server, namespace: namespace, limiter: limiters.get(server.String(), newLimiter)}, nil
}

// savedIfPossible lets a renewed OIDC token be used when the kubeconfig is read-only, as a mounted Secret is.
type savedIfPossible struct {
	file rest.AuthProviderConfigPersister
}

func (s savedIfPossible) Persist(tokens map[string]string) error {
	_ = s.file.Persist(tokens) // the provider keeps them in memory too
	return nil
}
