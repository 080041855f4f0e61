// Command flagger calls a Canary's webhook of one type with Flagger's own client, and prints Passed, or Halted and why.
//
//	flagger CANARY TYPE [EVENT]
package main

import (
	"fmt"
	"os"
	"slices"

	flagger "github.com/fluxcd/flagger/pkg/apis/flagger/v1beta1"
	"github.com/fluxcd/flagger/pkg/controller"
	"sigs.k8s.io/yaml"
)

func main() {
	text, err := os.ReadFile(os.Args[1])
	check(err)
	var canary flagger.Canary
	check(yaml.UnmarshalStrict(text, &canary))
	canary.Status.Phase = flagger.CanaryPhaseProgressing

	hooks := canary.GetAnalysis().Webhooks
	hook := hooks[slices.IndexFunc(hooks, func(h flagger.CanaryWebhook) bool { return string(h.Type) == os.Args[2] })]
	if hook.Type == flagger.EventHook {
		err = controller.CallEventWebhook(&canary, hook, os.Args[3], "Normal")
	} else {
		err = controller.CallWebhook(canary, canary.Status.Phase, hook)
	}
	if err != nil {
		fmt.Println("Halted", err)
		return
	}
	fmt.Println("Passed")
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "flagger:", err)
		os.Exit(1)
	}
}
