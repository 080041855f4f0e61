apiVersion: v2
name: probe
description: A synthetic monitor that alerts when pods are ready but customer journeys fail
type: application
version: 0.2.0
kubeVersion: ">=1.25.0-0"
