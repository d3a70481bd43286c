package diag

// Code names a kind of finding, such as "unknown-key". Messages may be reworded; codes never change.
//
// There is one code for each kind of mistake, wherever it is made. docs/findings.md lists them all.
type Code string

// Reading files, variables and secrets.
const (
	UnreadableFile    Code = "unreadable-file"
	NoDescription     Code = "no-description"
	Syntax            Code = "syntax"
	ScriptFailed      Code = "script-failed"
	LimitExceeded     Code = "limit-exceeded"
	SourceNotAllowed  Code = "source-not-allowed"
	AddressNotAllowed Code = "address-not-allowed"
	MissingEnv        Code = "missing-env"
	DecryptFailed     Code = "decrypt-failed"
	UnknownVariable   Code = "unknown-variable"
	UnsetVariable     Code = "unset-variable"
	UnknownStage      Code = "unknown-stage"
	StageRequired     Code = "stage-required"
)

// Keys and their values.
const (
	UnknownKey      Code = "unknown-key"
	DuplicateKey    Code = "duplicate-key"
	MissingKey      Code = "missing-key"
	ConflictingKeys Code = "conflicting-keys"
	InapplicableKey Code = "inapplicable-key"
	WrongType       Code = "wrong-type"
	InvalidValue    Code = "invalid-value"
	WrongUnit       Code = "wrong-unit"
	InvalidName     Code = "invalid-name"
	ReservedName    Code = "reserved-name"
	UnknownKind     Code = "unknown-kind"
)

// The app as a whole.
const (
	Duplicate        Code = "duplicate"
	UnknownReference Code = "unknown-reference"
	Cycle            Code = "cycle"
	UnmetNeed        Code = "unmet-need"
	MissingPort      Code = "missing-port"
	InvalidPatch     Code = "invalid-patch"
	KeyOverridden    Code = "key-overridden"
	BlocksDrain      Code = "blocks-drain"
	BlocksRollout    Code = "blocks-rollout"
	BlocksRoute      Code = "blocks-route"
	NoEffect         Code = "no-effect"
	SharedHost       Code = "shared-host"
	SecretShared     Code = "secret-shared"
	ListReplaced     Code = "list-replaced"
	VariableKept     Code = "variable-kept"
)

// Getting charts.
const (
	ChartNotFound    Code = "chart-not-found"
	ChartUnavailable Code = "chart-unavailable"
	ChartDenied      Code = "chart-denied"
	ChartChanged     Code = "chart-changed"
	ChartNotPinned   Code = "chart-not-pinned"
	ChartUnchecked   Code = "chart-unchecked"
	BadArchive       Code = "bad-archive"
	BadLock          Code = "bad-lock"
)

// Platforms and their add-ons.
const (
	DropsRequests Code = "drops-requests"
	ServiceLink   Code = "service-link"
	NotIssued     Code = "not-issued"
	NoPullSecret  Code = "no-pull-secret"
)

// Failed is an error that is no mistake in a description, such as a canceled check.
const Failed Code = "failed"

// WrongContext is a description for another kubeconfig context than the one in use.
const WrongContext Code = "wrong-context"

// Importing. Most of these are notes on what became of the input.
const (
	NothingToImport Code = "nothing-to-import"
	AmbiguousInput  Code = "ambiguous-input"
	NotImportable   Code = "not-importable"
	FileExists      Code = "file-exists"
	InputSkipped    Code = "input-skipped"
	LeftOut         Code = "left-out"
	BehaviorChanged Code = "behavior-changed"
	KeptAsManifest  Code = "kept-as-manifest"
	Prerequisite    Code = "prerequisite"
	RemovedAPI      Code = "removed-api"
	Hardened        Code = "hardened"
	NotHardened     Code = "not-hardened"
)

// Images.
const (
	ImageUntagged  Code = "image-untagged"
	ImageNotFound  Code = "image-not-found"
	ImageUnchecked Code = "image-unchecked"
)
