package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kinds"
)

// Label holds the app's name on each Secret of its history.
const Label = "berth.dev/history"

const (
	labelRevision     = "berth.dev/revision"
	labelPartOf       = "berth.dev/part-of"
	annotationFormat  = "berth.dev/format"
	annotationSummary = "berth.dev/summary"
)

// Header is a revision as the index shows it.
type Header struct {
	App, Namespace string
	Number         int
	Summary
	// Err is set if the revision cannot be read. The summary is then empty.
	Err *Error

	uid             types.UID
	resourceVersion string
	decision        string
}

// RollbackNote returns the note of a revision that restores another. The detail, such as the part restored, may be empty.
func RollbackNote(goal int, detail string) string {
	return strings.TrimSuffix("rollback to "+strconv.Itoa(goal)+", "+detail, ", ")
}

var rollbackNote = regexp.MustCompile(`^rollback to (\d+)(?:, (.*))?`)

// Rollback reads a [RollbackNote]. Format 1 has no other record that a revision restores another, so its words must stay.
func (s Summary) Rollback() (goal int, detail string, ok bool) {
	match := rollbackNote.FindStringSubmatch(s.Note)
	if match == nil {
		return 0, "", false
	}
	goal, err := strconv.Atoi(match[1])
	return goal, match[2], err == nil
}

// Name returns the name of the revision's Secret.
func (h Header) Name() string { return "berth." + h.App + ".v" + strconv.Itoa(h.Number) }

func (h Header) partName(i int) string { return h.Name() + "." + h.ID + "." + strconv.Itoa(i+1) }

// Error says why a revision cannot be read.
type Error struct {
	Number       int
	Reason, Cure string
	// Command is the command that the Cure ends in, if it does.
	Command string
}

func (e *Error) Error() string { return fmt.Sprintf("revision %d %s; %s", e.Number, e.Reason, e.Cure) }

func (h Header) damaged(what string) *Error {
	command := fmt.Sprintf("kubectl delete secret -n %s %s", h.Namespace, h.Name())
	return &Error{Number: h.Number, Reason: "is damaged: " + what, Cure: "restore it, or go on without it after: " + command, Command: command}
}

// Index lists revisions by namespace and app, oldest first.
type Index struct {
	Headers []Header
	parts   []*unstructured.Unstructured
}

// Store is the history of one app. For [Store.Index] alone, App and Namespace may be empty to mean all.
type Store struct {
	API            *cluster.Client
	Namespace, App string
}

// Index reads the summaries, in one request that carries no content.
func (s Store) Index(ctx context.Context) (Index, error) {
	selector := Label
	if s.App != "" {
		selector += "=" + s.App
	}
	secrets, err := s.API.List(ctx, kinds.Secret, cluster.Query{Namespace: s.Namespace, Selector: selector, MetadataOnly: true})
	if err != nil {
		return Index{}, err
	}
	var index Index
	for _, secret := range secrets {
		if secret.GetLabels()[labelPartOf] != "" {
			index.parts = append(index.parts, secret)
		} else if header, ok := headerOf(secret); ok {
			index.Headers = append(index.Headers, header)
		}
	}
	slices.SortFunc(index.Headers, func(a, b Header) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.App, b.App), cmp.Compare(a.Number, b.Number))
	})
	return index, nil
}

// headerOf reports false for a Secret that only bears the labels of a revision, such as a copy.
func headerOf(secret *unstructured.Unstructured) (Header, bool) {
	labels, annotations := secret.GetLabels(), secret.GetAnnotations()
	h := Header{App: labels[Label], Namespace: secret.GetNamespace(), uid: secret.GetUID(), resourceVersion: secret.GetResourceVersion()}
	h.Number, _ = strconv.Atoi(labels[labelRevision])
	h.decision = annotations[annotationDecision]
	if secret.GetName() != h.Name() {
		return h, false
	}
	switch format, _ := strconv.Atoi(annotations[annotationFormat]); {
	case format > Format:
		h.Err = &Error{Number: h.Number, Reason: fmt.Sprintf("has format %d, and this berth knows only format %d", format, Format), Cure: "upgrade berth"}
	case format != Format:
		h.Err = h.damaged("it names no format")
	case json.Unmarshal([]byte(annotations[annotationSummary]), &h.Summary) != nil || h.State == "" || h.Parts < 0:
		h.Summary, h.Err = Summary{}, h.damaged("its summary cannot be read")
	}
	return h, true
}

// Latest returns the newest revision, or nil.
func (x Index) Latest() *Header { return x.last(func(Header) bool { return true }) }

// Find returns the revision with a number, or nil.
func (x Index) Find(number int) *Header {
	return x.last(func(h Header) bool { return h.Number == number })
}

// GoodBefore returns the newest good revision below a number, or nil. One that cannot be read may
// have been good, so it is returned rather than passed over.
func (x Index) GoodBefore(number int) *Header {
	return x.last(func(h Header) bool { return h.Number < number && (h.State == Succeeded || h.Err != nil) })
}

// Current returns the revision that the cluster is at, or nil.
func (x Index) Current() *Header {
	latest := x.Latest()
	if latest != nil && latest.State == RolledBack {
		return cmp.Or(x.GoodBefore(latest.Number), latest)
	}
	return latest
}

func (x Index) last(match func(Header) bool) *Header {
	for i := len(x.Headers) - 1; i >= 0; i-- {
		if match(x.Headers[i]) {
			return &x.Headers[i]
		}
	}
	return nil
}

// Same reports whether nothing was recorded between two reads of the index.
func (x Index) Same(other Index) bool {
	return slices.EqualFunc(x.Headers, other.Headers, func(a, b Header) bool {
		return a.uid == b.uid && a.resourceVersion == b.resourceVersion
	})
}

// With returns the index with a revision added or brought up to date.
func (x Index) With(h Header) Index {
	headers := slices.DeleteFunc(slices.Clone(x.Headers), func(old Header) bool { return old.Number == h.Number })
	return Index{Headers: append(headers, h), parts: x.parts}
}

// Kept reports whether a revision is among those that are kept: the newest, the last good one, and
// the newest that are no scales, so that scaling leaves something to roll back to.
func (x Index) Kept(number int) bool {
	i := slices.IndexFunc(x.Headers, func(h Header) bool { return h.Number == number })
	if i < 0 {
		return false
	}
	good := x.last(func(h Header) bool { return h.State == Succeeded })
	if i >= len(x.Headers)-Keep || good != nil && good.Number == number {
		return true
	}
	later := slices.DeleteFunc(slices.Clone(x.Headers[i+1:]), func(h Header) bool { return h.SameContent })
	// The last of a run of scales stays too: the inventory keeps their configs under its number.
	next := x.Headers[i+1]
	return len(later) < Keep && (!x.Headers[i].SameContent || !next.SameContent || next.State != Succeeded)
}
