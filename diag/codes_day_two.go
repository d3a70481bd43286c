package diag

// Scaling and generated secrets.
const (
	Scaled             Code = "scaled"
	NotScalable        Code = "not-scalable"
	GeneratedValueLost Code = "generated-value-lost"
)
