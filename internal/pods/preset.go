package pods

// PresetEnv holds the variables that the production preset gives each container, with the pod's field that each reads.
var PresetEnv = map[string]string{
	"POD_NAME":            "metadata.name",
	"POD_NAMESPACE":       "metadata.namespace",
	"POD_UID":             "metadata.uid",
	"NODE_NAME":           "spec.nodeName",
	"POD_IP":              "status.podIP",
	"POD_SERVICE_ACCOUNT": "spec.serviceAccountName",
}
