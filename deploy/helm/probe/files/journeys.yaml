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
              description: A journey as in probe's config, without a name.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                addresses:
                  description: Whether runs take the host's addresses in turn.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                alert:
                  description: When failures open an incident.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    confirm:
                      description: Whether a failure earns extra runs.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    consecutive:
                      description: 'Instead of tolerate: this many failures in a row.'
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    flapping:
                      description: Whether an outage that soon returns continues its incident.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    tolerate:
                      description: The share of failures that is noise.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                allow_origins:
                  description: Further origins that redirects and links may lead to.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                auth:
                  description: Fills in the Authorization header.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    basic:
                      description: Basic authentication.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        password:
                          description: The password.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        user:
                          description: The user.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                    bearer:
                      description: A token.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    digest:
                      description: Digest authentication.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        password:
                          description: The password.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        user:
                          description: The user.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                    oauth2:
                      description: The client credentials grant.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        client_id:
                          description: The client.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        client_secret:
                          description: Its secret.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        credentials_in:
                          description: Where the id and secret go.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        params:
                          description: Further parameters, such as audience.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        scopes:
                          description: The scopes to ask for.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        token_url:
                          description: The token server.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                base_url:
                  description: Put in front of step URLs that have no scheme.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                cleanup:
                  description: Steps that end every run, however it went. They undo its writes, or sign out.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  items:
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      auth:
                        description: Fills in the Authorization header.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          basic:
                            description: Basic authentication.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              password:
                                description: The password.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              user:
                                description: The user.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                          bearer:
                            description: A token.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          digest:
                            description: Digest authentication.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              password:
                                description: The password.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              user:
                                description: The user.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                          oauth2:
                            description: The client credentials grant.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              client_id:
                                description: The client.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              client_secret:
                                description: Its secret.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              credentials_in:
                                description: Where the id and secret go.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              params:
                                description: Further parameters, such as audience.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              scopes:
                                description: The scopes to ask for.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              token_url:
                                description: The token server.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                      body:
                        description: A body, sent as it is.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      browser:
                        description: A real page, which can write only what is declared.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          do:
                            description: What a person does, in order. Each item has one key.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            items:
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                check:
                                  description: Checks a checkbox or a radio button.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                click:
                                  description: Clicks an element. A text is a CSS selector.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                fill:
                                  description: Puts a value in the place of a field's text.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    value:
                                      description: The text, or the option's text or value.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                goto:
                                  description: Opens a full URL, or a path under base_url.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                hover:
                                  description: Moves the mouse over an element.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                press:
                                  description: Presses a key.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                see:
                                  description: Waits for a text, or for an element.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                select:
                                  description: Chooses an option of a <select>.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    value:
                                      description: The text, or the option's text or value.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                          requests:
                            description: What the page may send beyond reads. All else is blocked.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            items:
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                capture:
                                  description: Names and CEL expressions, for later steps to read from vars.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                dry_run:
                                  description: A marker that tells the server not to write, and a proof that it did not.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    form:
                                      description: A marker.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    header:
                                      description: A marker.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    json:
                                      description: A marker, merged into the body.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    proof:
                                      description: True only if the server wrote nothing.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    query:
                                      description: A marker.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    verify:
                                      description: Runs before each dry run. A false expect means that something was written.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        auth:
                                          description: Fills in the Authorization header.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            basic:
                                              description: Basic authentication.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                password:
                                                  description: The password.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                user:
                                                  description: The user.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                            bearer:
                                              description: A token.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            digest:
                                              description: Digest authentication.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                password:
                                                  description: The password.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                user:
                                                  description: The user.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                            oauth2:
                                              description: The client credentials grant.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                client_id:
                                                  description: The client.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                client_secret:
                                                  description: Its secret.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                credentials_in:
                                                  description: Where the id and secret go.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                params:
                                                  description: Further parameters, such as audience.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                scopes:
                                                  description: The scopes to ask for.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                token_url:
                                                  description: The token server.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                        body:
                                          description: A body, sent as it is.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        capture:
                                          description: Names and CEL expressions, for later steps to read from vars.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        dns:
                                          description: A lookup.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            name:
                                              description: The whole name.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            rcode:
                                              description: The code expected.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            server:
                                              description: The default is the system's first.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            tcp:
                                              description: Instead of UDP.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            type:
                                              description: The default is A.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        expect:
                                          description: CEL conditions that must all be true.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        follow_redirects:
                                          description: The default is true.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        form:
                                          description: A body, sent as a form.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        graphql:
                                          description: A query may run; a mutation needs dry_run.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            operation:
                                              description: One of several in the document.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            query:
                                              description: The document.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            url:
                                              description: The endpoint.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            variables:
                                              description: They may hold templates.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        grpc:
                                          description: A health check, or a unary call.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            address:
                                              description: A host and port.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            health:
                                              description: A service's name, or true for the whole server.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            method:
                                              description: Instead of health.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            plaintext:
                                              description: Without TLS.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            request:
                                              description: The message's fields.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            status:
                                              description: The acceptable codes.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        headers:
                                          description: Headers, or gRPC metadata.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        json:
                                          description: A body, sent as JSON.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        json_schema:
                                          description: A JSON Schema that the body must meet, in place or from ${file:…}.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        method:
                                          description: All but GET, HEAD and OPTIONS need dry_run, read_only or undone_by.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        multipart:
                                          description: A multipart form. An upload is {file} or {filename, content}, with an optional content_type.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        name:
                                          description: The default is step N.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        ping:
                                          description: An ICMP echo. It needs Linux.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            host:
                                              description: A name or an address, without a port.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        poll:
                                          description: Repeats a step that cannot write.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            every:
                                              description: The pause between tries.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            until:
                                              description: A CEL condition.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        query:
                                          description: Query parameters.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        status:
                                          description: The acceptable statuses. The default is 2xx.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        tcp:
                                          description: Sending needs read_only.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            address:
                                              description: A host and port.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            send:
                                              description: Text to send.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            tls:
                                              description: With TLS.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            until:
                                              description: A CEL condition that ends the reading.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        tls:
                                          description: A handshake, which verifies the certificate.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            address:
                                              description: A host and port.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        url:
                                          description: A full URL, or a path under base_url.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        websocket:
                                          description: Sending needs read_only.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            send:
                                              description: 'Messages: texts, or mappings that are sent as JSON.'
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            subprotocols:
                                              description: Offered to the server.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            until:
                                              description: A CEL condition that ends the reading.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            url:
                                              description: A ws or wss URL, or a path under base_url.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                expect:
                                  description: CEL conditions on the answer, or with stop on the request.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                form:
                                  description: Fields that tell it from other requests to its URL. * is for any value.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                method:
                                  description: The default is POST.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                name:
                                  description: The default is made of the step's name, the method and the URL.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                operation:
                                  description: The name of a GraphQL operation, or of its mutation.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                read_only:
                                  description: Why this writes nothing, in words.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                status:
                                  description: The acceptable statuses.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                stop:
                                  description: Awaits the request and judges it, but never sends it.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                undone_by:
                                  description: The cleanup step that undoes this write. It needs safety.allow_undo.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                url:
                                  description: A full URL, or a path under base_url. * is for what varies.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                          url:
                            description: The page to open. A later browser step may leave it out, to go on with the open page.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          viewport:
                            description: The default is desktop.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      capture:
                        description: Names and CEL expressions, for later steps to read from vars.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      dns:
                        description: A lookup.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: The whole name.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          rcode:
                            description: The code expected.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          server:
                            description: The default is the system's first.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          tcp:
                            description: Instead of UDP.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          type:
                            description: The default is A.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      dry_run:
                        description: A marker that tells the server not to write, and a proof that it did not.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          form:
                            description: A marker.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          header:
                            description: A marker.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          json:
                            description: A marker, merged into the body.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          proof:
                            description: True only if the server wrote nothing.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          query:
                            description: A marker.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          verify:
                            description: Runs before each dry run. A false expect means that something was written.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              auth:
                                description: Fills in the Authorization header.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  basic:
                                    description: Basic authentication.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      password:
                                        description: The password.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      user:
                                        description: The user.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                  bearer:
                                    description: A token.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  digest:
                                    description: Digest authentication.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      password:
                                        description: The password.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      user:
                                        description: The user.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                  oauth2:
                                    description: The client credentials grant.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      client_id:
                                        description: The client.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      client_secret:
                                        description: Its secret.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      credentials_in:
                                        description: Where the id and secret go.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      params:
                                        description: Further parameters, such as audience.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      scopes:
                                        description: The scopes to ask for.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      token_url:
                                        description: The token server.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                              body:
                                description: A body, sent as it is.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              capture:
                                description: Names and CEL expressions, for later steps to read from vars.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              dns:
                                description: A lookup.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  name:
                                    description: The whole name.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  rcode:
                                    description: The code expected.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  server:
                                    description: The default is the system's first.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  tcp:
                                    description: Instead of UDP.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  type:
                                    description: The default is A.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              expect:
                                description: CEL conditions that must all be true.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              follow_redirects:
                                description: The default is true.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              form:
                                description: A body, sent as a form.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              graphql:
                                description: A query may run; a mutation needs dry_run.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  operation:
                                    description: One of several in the document.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  query:
                                    description: The document.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  url:
                                    description: The endpoint.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  variables:
                                    description: They may hold templates.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              grpc:
                                description: A health check, or a unary call.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  address:
                                    description: A host and port.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  health:
                                    description: A service's name, or true for the whole server.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  method:
                                    description: Instead of health.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  plaintext:
                                    description: Without TLS.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  request:
                                    description: The message's fields.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  status:
                                    description: The acceptable codes.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              headers:
                                description: Headers, or gRPC metadata.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              json:
                                description: A body, sent as JSON.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              json_schema:
                                description: A JSON Schema that the body must meet, in place or from ${file:…}.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              method:
                                description: All but GET, HEAD and OPTIONS need dry_run, read_only or undone_by.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              multipart:
                                description: A multipart form. An upload is {file} or {filename, content}, with an optional content_type.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              name:
                                description: The default is step N.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              ping:
                                description: An ICMP echo. It needs Linux.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  host:
                                    description: A name or an address, without a port.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              poll:
                                description: Repeats a step that cannot write.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  every:
                                    description: The pause between tries.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  until:
                                    description: A CEL condition.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              query:
                                description: Query parameters.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              status:
                                description: The acceptable statuses. The default is 2xx.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              tcp:
                                description: Sending needs read_only.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  address:
                                    description: A host and port.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  send:
                                    description: Text to send.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  tls:
                                    description: With TLS.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  until:
                                    description: A CEL condition that ends the reading.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              tls:
                                description: A handshake, which verifies the certificate.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  address:
                                    description: A host and port.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              url:
                                description: A full URL, or a path under base_url.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              websocket:
                                description: Sending needs read_only.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  send:
                                    description: 'Messages: texts, or mappings that are sent as JSON.'
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  subprotocols:
                                    description: Offered to the server.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  until:
                                    description: A CEL condition that ends the reading.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  url:
                                    description: A ws or wss URL, or a path under base_url.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                      expect:
                        description: CEL conditions that must all be true.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      follow_redirects:
                        description: The default is true.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      form:
                        description: A body, sent as a form.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      graphql:
                        description: A query may run; a mutation needs dry_run.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          operation:
                            description: One of several in the document.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          query:
                            description: The document.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          url:
                            description: The endpoint.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          variables:
                            description: They may hold templates.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      grpc:
                        description: A health check, or a unary call.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          address:
                            description: A host and port.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          health:
                            description: A service's name, or true for the whole server.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          method:
                            description: Instead of health.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          plaintext:
                            description: Without TLS.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          request:
                            description: The message's fields.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          status:
                            description: The acceptable codes.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      headers:
                        description: Headers, or gRPC metadata.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      json:
                        description: A body, sent as JSON.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      json_schema:
                        description: A JSON Schema that the body must meet, in place or from ${file:…}.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      method:
                        description: All but GET, HEAD and OPTIONS need dry_run, read_only or undone_by.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      multipart:
                        description: A multipart form. An upload is {file} or {filename, content}, with an optional content_type.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      name:
                        description: The default is step N.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      ping:
                        description: An ICMP echo. It needs Linux.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          host:
                            description: A name or an address, without a port.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      poll:
                        description: Repeats a step that cannot write.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          every:
                            description: The pause between tries.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          until:
                            description: A CEL condition.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      proof:
                        description: 'On a cleanup step: true only if nothing is left.'
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      query:
                        description: Query parameters.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      read_only:
                        description: Why this writes nothing, in words.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      status:
                        description: The acceptable statuses. The default is 2xx.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      tcp:
                        description: Sending needs read_only.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          address:
                            description: A host and port.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          send:
                            description: Text to send.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          tls:
                            description: With TLS.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          until:
                            description: A CEL condition that ends the reading.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      tls:
                        description: A handshake, which verifies the certificate.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          address:
                            description: A host and port.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      undone_by:
                        description: The cleanup step that undoes this write. It needs safety.allow_undo.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      url:
                        description: A full URL, or a path under base_url.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      websocket:
                        description: Sending needs read_only.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          send:
                            description: 'Messages: texts, or mappings that are sent as JSON.'
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          subprotocols:
                            description: Offered to the server.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          until:
                            description: A CEL condition that ends the reading.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          url:
                            description: A ws or wss URL, or a path under base_url.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                connect_timeout:
                  description: For name lookup and connecting.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                connections:
                  description: Whether each run connects anew.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                cron:
                  description: Instead of every.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                deadline_header:
                  description: Carries the milliseconds left of timeout.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                every:
                  description: The time between runs. The default is 1m.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                headers:
                  description: Sent with every step.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                jitter:
                  description: The most by which a run is delayed. The default is 10%.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                matrix:
                  description: Lists of values. Each combination becomes a journey, which reads them as ${matrix.NAME}.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                max_body:
                  description: Decoded bytes read from one answer.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                service:
                  description: The Service that it tests, in its own namespace. The default is the resource's name.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                slow:
                  description: A run that passes but takes this long is slow.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                steps:
                  description: In order. Each is an HTTP step, a step with one protocol's key, or use.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  items:
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      auth:
                        description: Fills in the Authorization header.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          basic:
                            description: Basic authentication.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              password:
                                description: The password.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              user:
                                description: The user.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                          bearer:
                            description: A token.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          digest:
                            description: Digest authentication.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              password:
                                description: The password.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              user:
                                description: The user.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                          oauth2:
                            description: The client credentials grant.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              client_id:
                                description: The client.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              client_secret:
                                description: Its secret.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              credentials_in:
                                description: Where the id and secret go.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              params:
                                description: Further parameters, such as audience.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              scopes:
                                description: The scopes to ask for.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              token_url:
                                description: The token server.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                      body:
                        description: A body, sent as it is.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      browser:
                        description: A real page, which can write only what is declared.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          do:
                            description: What a person does, in order. Each item has one key.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            items:
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                check:
                                  description: Checks a checkbox or a radio button.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                click:
                                  description: Clicks an element. A text is a CSS selector.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                fill:
                                  description: Puts a value in the place of a field's text.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    value:
                                      description: The text, or the option's text or value.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                goto:
                                  description: Opens a full URL, or a path under base_url.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                hover:
                                  description: Moves the mouse over an element.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                press:
                                  description: Presses a key.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                see:
                                  description: Waits for a text, or for an element.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                select:
                                  description: Chooses an option of a <select>.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    css:
                                      description: A CSS selector.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    label:
                                      description: The label or the placeholder of a field.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: 'With role: its accessible name.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    role:
                                      description: Its ARIA role.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    test_id:
                                      description: Its data-testid.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    text:
                                      description: A text that it shows.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    value:
                                      description: The text, or the option's text or value.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                          requests:
                            description: What the page may send beyond reads. All else is blocked.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            items:
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                capture:
                                  description: Names and CEL expressions, for later steps to read from vars.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                dry_run:
                                  description: A marker that tells the server not to write, and a proof that it did not.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    form:
                                      description: A marker.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    header:
                                      description: A marker.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    json:
                                      description: A marker, merged into the body.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    proof:
                                      description: True only if the server wrote nothing.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    query:
                                      description: A marker.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    verify:
                                      description: Runs before each dry run. A false expect means that something was written.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        auth:
                                          description: Fills in the Authorization header.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            basic:
                                              description: Basic authentication.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                password:
                                                  description: The password.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                user:
                                                  description: The user.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                            bearer:
                                              description: A token.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            digest:
                                              description: Digest authentication.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                password:
                                                  description: The password.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                user:
                                                  description: The user.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                            oauth2:
                                              description: The client credentials grant.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                              properties:
                                                client_id:
                                                  description: The client.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                client_secret:
                                                  description: Its secret.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                credentials_in:
                                                  description: Where the id and secret go.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                params:
                                                  description: Further parameters, such as audience.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                scopes:
                                                  description: The scopes to ask for.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                                token_url:
                                                  description: The token server.
                                                  nullable: true
                                                  x-kubernetes-preserve-unknown-fields: true
                                        body:
                                          description: A body, sent as it is.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        capture:
                                          description: Names and CEL expressions, for later steps to read from vars.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        dns:
                                          description: A lookup.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            name:
                                              description: The whole name.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            rcode:
                                              description: The code expected.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            server:
                                              description: The default is the system's first.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            tcp:
                                              description: Instead of UDP.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            type:
                                              description: The default is A.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        expect:
                                          description: CEL conditions that must all be true.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        follow_redirects:
                                          description: The default is true.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        form:
                                          description: A body, sent as a form.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        graphql:
                                          description: A query may run; a mutation needs dry_run.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            operation:
                                              description: One of several in the document.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            query:
                                              description: The document.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            url:
                                              description: The endpoint.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            variables:
                                              description: They may hold templates.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        grpc:
                                          description: A health check, or a unary call.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            address:
                                              description: A host and port.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            health:
                                              description: A service's name, or true for the whole server.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            method:
                                              description: Instead of health.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            plaintext:
                                              description: Without TLS.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            request:
                                              description: The message's fields.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            status:
                                              description: The acceptable codes.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        headers:
                                          description: Headers, or gRPC metadata.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        json:
                                          description: A body, sent as JSON.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        json_schema:
                                          description: A JSON Schema that the body must meet, in place or from ${file:…}.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        method:
                                          description: All but GET, HEAD and OPTIONS need dry_run, read_only or undone_by.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        multipart:
                                          description: A multipart form. An upload is {file} or {filename, content}, with an optional content_type.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        name:
                                          description: The default is step N.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        ping:
                                          description: An ICMP echo. It needs Linux.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            host:
                                              description: A name or an address, without a port.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        poll:
                                          description: Repeats a step that cannot write.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            every:
                                              description: The pause between tries.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            until:
                                              description: A CEL condition.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        query:
                                          description: Query parameters.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        status:
                                          description: The acceptable statuses. The default is 2xx.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        tcp:
                                          description: Sending needs read_only.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            address:
                                              description: A host and port.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            send:
                                              description: Text to send.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            tls:
                                              description: With TLS.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            until:
                                              description: A CEL condition that ends the reading.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        tls:
                                          description: A handshake, which verifies the certificate.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            address:
                                              description: A host and port.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                        url:
                                          description: A full URL, or a path under base_url.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        websocket:
                                          description: Sending needs read_only.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            send:
                                              description: 'Messages: texts, or mappings that are sent as JSON.'
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            subprotocols:
                                              description: Offered to the server.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            until:
                                              description: A CEL condition that ends the reading.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                            url:
                                              description: A ws or wss URL, or a path under base_url.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                expect:
                                  description: CEL conditions on the answer, or with stop on the request.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                form:
                                  description: Fields that tell it from other requests to its URL. * is for any value.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                method:
                                  description: The default is POST.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                name:
                                  description: The default is made of the step's name, the method and the URL.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                operation:
                                  description: The name of a GraphQL operation, or of its mutation.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                read_only:
                                  description: Why this writes nothing, in words.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                status:
                                  description: The acceptable statuses.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                stop:
                                  description: Awaits the request and judges it, but never sends it.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                undone_by:
                                  description: The cleanup step that undoes this write. It needs safety.allow_undo.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                url:
                                  description: A full URL, or a path under base_url. * is for what varies.
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                          url:
                            description: The page to open. A later browser step may leave it out, to go on with the open page.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          viewport:
                            description: The default is desktop.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      capture:
                        description: Names and CEL expressions, for later steps to read from vars.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      dns:
                        description: A lookup.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: The whole name.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          rcode:
                            description: The code expected.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          server:
                            description: The default is the system's first.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          tcp:
                            description: Instead of UDP.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          type:
                            description: The default is A.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      dry_run:
                        description: A marker that tells the server not to write, and a proof that it did not.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          form:
                            description: A marker.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          header:
                            description: A marker.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          json:
                            description: A marker, merged into the body.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          proof:
                            description: True only if the server wrote nothing.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          query:
                            description: A marker.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          verify:
                            description: Runs before each dry run. A false expect means that something was written.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              auth:
                                description: Fills in the Authorization header.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  basic:
                                    description: Basic authentication.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      password:
                                        description: The password.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      user:
                                        description: The user.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                  bearer:
                                    description: A token.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  digest:
                                    description: Digest authentication.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      password:
                                        description: The password.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      user:
                                        description: The user.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                  oauth2:
                                    description: The client credentials grant.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      client_id:
                                        description: The client.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      client_secret:
                                        description: Its secret.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      credentials_in:
                                        description: Where the id and secret go.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      params:
                                        description: Further parameters, such as audience.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      scopes:
                                        description: The scopes to ask for.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      token_url:
                                        description: The token server.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                              body:
                                description: A body, sent as it is.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              capture:
                                description: Names and CEL expressions, for later steps to read from vars.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              dns:
                                description: A lookup.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  name:
                                    description: The whole name.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  rcode:
                                    description: The code expected.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  server:
                                    description: The default is the system's first.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  tcp:
                                    description: Instead of UDP.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  type:
                                    description: The default is A.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              expect:
                                description: CEL conditions that must all be true.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              follow_redirects:
                                description: The default is true.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              form:
                                description: A body, sent as a form.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              graphql:
                                description: A query may run; a mutation needs dry_run.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  operation:
                                    description: One of several in the document.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  query:
                                    description: The document.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  url:
                                    description: The endpoint.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  variables:
                                    description: They may hold templates.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              grpc:
                                description: A health check, or a unary call.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  address:
                                    description: A host and port.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  health:
                                    description: A service's name, or true for the whole server.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  method:
                                    description: Instead of health.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  plaintext:
                                    description: Without TLS.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  request:
                                    description: The message's fields.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  status:
                                    description: The acceptable codes.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              headers:
                                description: Headers, or gRPC metadata.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              json:
                                description: A body, sent as JSON.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              json_schema:
                                description: A JSON Schema that the body must meet, in place or from ${file:…}.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              method:
                                description: All but GET, HEAD and OPTIONS need dry_run, read_only or undone_by.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              multipart:
                                description: A multipart form. An upload is {file} or {filename, content}, with an optional content_type.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              name:
                                description: The default is step N.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              ping:
                                description: An ICMP echo. It needs Linux.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  host:
                                    description: A name or an address, without a port.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              poll:
                                description: Repeats a step that cannot write.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  every:
                                    description: The pause between tries.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  until:
                                    description: A CEL condition.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              query:
                                description: Query parameters.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              status:
                                description: The acceptable statuses. The default is 2xx.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              tcp:
                                description: Sending needs read_only.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  address:
                                    description: A host and port.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  send:
                                    description: Text to send.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  tls:
                                    description: With TLS.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  until:
                                    description: A CEL condition that ends the reading.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              tls:
                                description: A handshake, which verifies the certificate.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  address:
                                    description: A host and port.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                              url:
                                description: A full URL, or a path under base_url.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              websocket:
                                description: Sending needs read_only.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  send:
                                    description: 'Messages: texts, or mappings that are sent as JSON.'
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  subprotocols:
                                    description: Offered to the server.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  until:
                                    description: A CEL condition that ends the reading.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  url:
                                    description: A ws or wss URL, or a path under base_url.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                      expect:
                        description: CEL conditions that must all be true.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      follow_redirects:
                        description: The default is true.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      form:
                        description: A body, sent as a form.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      graphql:
                        description: A query may run; a mutation needs dry_run.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          operation:
                            description: One of several in the document.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          query:
                            description: The document.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          url:
                            description: The endpoint.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          variables:
                            description: They may hold templates.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      grpc:
                        description: A health check, or a unary call.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          address:
                            description: A host and port.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          health:
                            description: A service's name, or true for the whole server.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          method:
                            description: Instead of health.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          plaintext:
                            description: Without TLS.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          request:
                            description: The message's fields.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          status:
                            description: The acceptable codes.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      headers:
                        description: Headers, or gRPC metadata.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      json:
                        description: A body, sent as JSON.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      json_schema:
                        description: A JSON Schema that the body must meet, in place or from ${file:…}.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      method:
                        description: All but GET, HEAD and OPTIONS need dry_run, read_only or undone_by.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      multipart:
                        description: A multipart form. An upload is {file} or {filename, content}, with an optional content_type.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      name:
                        description: The default is step N.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      ping:
                        description: An ICMP echo. It needs Linux.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          host:
                            description: A name or an address, without a port.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      poll:
                        description: Repeats a step that cannot write.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          every:
                            description: The pause between tries.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          until:
                            description: A CEL condition.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      proof:
                        description: 'On a cleanup step: true only if nothing is left.'
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      query:
                        description: Query parameters.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      read_only:
                        description: Why this writes nothing, in words.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      status:
                        description: The acceptable statuses. The default is 2xx.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      tcp:
                        description: Sending needs read_only.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          address:
                            description: A host and port.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          send:
                            description: Text to send.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          tls:
                            description: With TLS.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          until:
                            description: A CEL condition that ends the reading.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      tls:
                        description: A handshake, which verifies the certificate.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          address:
                            description: A host and port.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      undone_by:
                        description: The cleanup step that undoes this write. It needs safety.allow_undo.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      url:
                        description: A full URL, or a path under base_url.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      websocket:
                        description: Sending needs read_only.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          send:
                            description: 'Messages: texts, or mappings that are sent as JSON.'
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          subprotocols:
                            description: Offered to the server.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          until:
                            description: A CEL condition that ends the reading.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          url:
                            description: A ws or wss URL, or a path under base_url.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                timeout:
                  description: For the whole journey. The default is 10s.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                timezone:
                  description: For cron. The default is UTC.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                tls:
                  description: Certificates.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    ca:
                      description: PEM certificates to trust instead of the system's.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    cert:
                      description: A PEM client certificate.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    insecure:
                      description: Accepts any certificate, and old ciphers.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    key:
                      description: Its PEM key.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    server_name:
                      description: Asked for and verified in place of the journey's own host.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    warn_days:
                      description: How long before a certificate expires to warn.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                tls_timeout:
                  description: For the handshake.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                vars:
                  description: Values set at the start of each run. They may hold templates.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
