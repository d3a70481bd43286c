package diag

// Remedy is a cure as a value, so that a program can act on it and each front end can word it in its own way.
type Remedy struct {
	// Flag is a flag of the command line to pass, such as "--adopt".
	Flag string `json:"flag,omitempty"`
	// Key is the path of a key to set, such as "services.api.selector". Only in a diagnosis
	// that comes straight from package rollout does it start within the service or job.
	Key string `json:"key,omitempty"`
	// Value goes with the Flag or the Key, if berth knows what it should be.
	Value string `json:"value,omitempty"`
	// Command is a whole command line to run.
	Command string `json:"command,omitempty"`
}
