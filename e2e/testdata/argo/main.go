// Command argo takes one measurement of an AnalysisTemplate with Argo Rollouts' own web metric, and prints its phase and
// its value or message.
//
//	argo TEMPLATE NAME=VALUE...
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/argoproj/argo-rollouts/metricproviders/webmetric"
	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/analysis"
	"github.com/sirupsen/logrus"
	"sigs.k8s.io/yaml"
)

func main() {
	text, err := os.ReadFile(os.Args[1])
	check(err)
	var template v1alpha1.AnalysisTemplate
	check(yaml.UnmarshalStrict(text, &template))

	args, err := analysis.MergeArgs(argumentsOf(os.Args[2:]), template.Spec.Args)
	check(err)
	metric, err := analysis.ResolveMetricArgs(template.Spec.Metrics[0], args)
	check(err)
	check(analysis.ValidateMetric(*metric))

	client, err := webmetric.NewWebMetricHttpClient(*metric)
	check(err)
	parser, err := webmetric.NewWebMetricJsonParser(*metric)
	check(err)
	provider := webmetric.NewWebMetricProvider(*logrus.NewEntry(logrus.New()), client, parser)
	measurement := provider.Run(&v1alpha1.AnalysisRun{}, *metric)
	fmt.Println(measurement.Phase, measurement.Value+measurement.Message)
}

func argumentsOf(pairs []string) (args []v1alpha1.Argument) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		args = append(args, v1alpha1.Argument{Name: name, Value: &value})
	}
	return args
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "argo:", err)
		os.Exit(1)
	}
}
