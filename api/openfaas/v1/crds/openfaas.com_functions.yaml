---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: functions.openfaas.com
spec:
  group: openfaas.com
  names:
    kind: Function
    listKind: FunctionList
    plural: functions
    singular: function
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.image
      name: Image
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Function is a container that answers HTTP on port 8080, run as
          a Deployment behind a Service.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: FunctionSpec says what a Function runs.
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: |-
                  Annotations of the Deployment and its pods. Those under com.openfaas. also choose
                  Profiles, the service account and the health check.
                type: object
              constraints:
                description: Labels that a node must have, each as key=value or key
                  == value.
                items:
                  type: string
                type: array
              environment:
                additionalProperties:
                  type: string
                description: Environment variables. write_timeout also sets how long
                  a pod may take to stop.
                type: object
              handler:
                description: The command that the watchdog runs. It becomes the variable
                  fprocess.
                type: string
              image:
                description: The container's image.
                type: string
              labels:
                additionalProperties:
                  type: string
                description: Labels of the pods. com.openfaas.scale.min sets the fewest
                  replicas.
                type: object
              limits:
                description: What the container may use at most.
                properties:
                  cpu:
                    description: A quantity such as 100m.
                    type: string
                  memory:
                    description: A quantity such as 128Mi.
                    type: string
                type: object
              name:
                description: The name of the Deployment, its container and the Service.
                type: string
              readOnlyRootFilesystem:
                description: Makes everything but /tmp read-only.
                type: boolean
              requests:
                description: What the container is sure to get.
                properties:
                  cpu:
                    description: A quantity such as 100m.
                    type: string
                  memory:
                    description: A quantity such as 128Mi.
                    type: string
                type: object
              secrets:
                description: |-
                  Secrets of the Function's namespace. Registry credentials are used to pull the image,
                  and the keys of the others are files in /var/openfaas/secrets.
                items:
                  type: string
                type: array
            required:
            - image
            - name
            type: object
          status:
            description: FunctionStatus says how a Function is doing.
            properties:
              conditions:
                description: Ready, and Reconciling or Stalled while Ready is false.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation that the conditions are about.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
