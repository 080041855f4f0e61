package kubernetes

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/probe/probe/internal/version"
)

// Place is a namespace of a cluster. With no kubeconfig, it is $KUBECONFIG, ~/.kube/config or the cluster that
// probe runs in; with no namespace, that of the context or of probe's pod.
type Place struct {
	Kubeconfig, Context, Namespace string
}

// codecs knows only the types in use: client-go's generated clients would load every API group.
var codecs = sync.OnceValue(func() serializer.CodecFactory {
	klog.SetLogger(logr.Discard()) // errors come back to this package, which logs them once
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	_ = discoveryv1.AddToScheme(scheme) // a fresh scheme has nothing to conflict with
	return serializer.NewCodecFactory(scheme)
})

func (p Place) loadingRules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = p.Kubeconfig
	rules.MigrationRules = nil // they would copy files in the home folder
	return rules
}

// KubeconfigVersion changes when one of the place's kubeconfig files does.
func (p Place) KubeconfigVersion() string {
	var stamp strings.Builder
	for _, path := range p.loadingRules().GetLoadingPrecedence() {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

// connect sends nothing. It returns a client for an API group, and the namespace to use.
func (p Place) connect(apiPath string, group schema.GroupVersion) (*rest.RESTClient, string, error) {
	decoding := codecs().WithoutConversion()
	overrides := &clientcmd.ConfigOverrides{CurrentContext: p.Context}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(p.loadingRules(), overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("probe is not in a cluster and found no kubeconfig; set kubeconfig: or $KUBECONFIG")
	}
	if err != nil {
		return nil, "", fmt.Errorf("load the kubeconfig: %w", err)
	}
	namespace := p.Namespace
	if namespace == "" {
		namespace, _, err = loader.Namespace()
		if err != nil {
			return nil, "", fmt.Errorf("find the namespace: %w", err)
		}
	}
	config.APIPath = apiPath
	config.GroupVersion = &group
	config.NegotiatedSerializer = decoding
	config.UserAgent = version.UserAgent
	config.WarningHandler = rest.NoWarnings{}
	config.QPS = 10
	config.Burst = mostRequests
	client, err := rest.RESTClientFor(config)
	return client, namespace, err
}
