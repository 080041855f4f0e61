package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/starter"
	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config/source/kubernetes/discovery"
	"github.com/probe/probe/internal/humanize"
)

// clusterStart is the flags of probe init --from-cluster.
type clusterStart struct {
	isWanted  bool
	namespace string
	address   cluster.Address
}

func (s *clusterStart) addFlags(command *cobra.Command) {
	command.Flags().BoolVar(&s.isWanted, "from-cluster", false, "start from the Ingresses and HTTPRoutes of a namespace")
	command.Flags().StringVarP(&s.namespace, "namespace", "n", "", "the `namespace` for --from-cluster (default the context's)")
	command.Flags().StringVar(&s.address.Context, "context", "", "the kubeconfig's `context` for --from-cluster (default the current one)")
	command.MarkFlagsMutuallyExclusive("from-cluster", "slack-manifest")
}

func (s *clusterStart) write(ctx context.Context, g *globals, args []string) error {
	if !s.isWanted || len(args) > 0 || s.namespace == cluster.AllNamespaces {
		return usagef("give either a URL, or --from-cluster with at most one --namespace and --context")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	c := cluster.At(s.address)
	own, err := c.Namespace()
	if err != nil {
		return usagef("%w", err)
	}
	if s.namespace == "" {
		s.namespace = own
	}
	routes, err := discovery.List(ctx, c, s.namespace)
	if err != nil {
		return err
	}
	text, journeys, err := starter.FromExposures(s.address, s.namespace, routes.Exposures())
	if err != nil {
		return usagef("%w", err)
	}
	return g.writeStarter(text, fmt.Sprintf(", with %s. Read it first, since each will get its URL", humanize.Count(journeys, "journey")))
}
