# Written by: probe schema --crd
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: journeys.probe.monitoring
  annotations:
    # Deleting the definition would delete every team's journeys.
    helm.sh/resource-policy: keep
spec:
  group: probe.monitoring
  scope: Namespaced
  names: {kind: Journey, listKind: JourneyList, plural: journeys, singular: journey}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Verdict, type: string, jsonPath: .status.verdict}
        - {name: Pods ready, type: string, jsonPath: .status.podsReady}
        - {name: Accepted, type: string, jsonPath: '.status.conditions[?(@.type=="Accepted")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Accepted")].message'}
      schema:
        openAPIV3Schema:
          description: What a customer does, which probe repeats and sets beside the readiness of the Service.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            status:
              description: What probe has made of the journey.
              type: object
              properties:
                observedGeneration: {type: integer, format: int64, description: The latest generation that probe has judged.}
                runningGeneration: {type: integer, format: int64, description: The generation that runs. It is 0 if none does.}
                verdict: {type: string, description: "The verdict, such as healthy or ready_but_failing."}
                podsReady: {type: string, description: "The ready pods of the Service, such as 2/3, or unknown."}
                conditions:
                  description: Accepted says whether the spec is what runs, and Healthy whether it passes.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", "Unknown"]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
            spec:
