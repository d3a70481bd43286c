package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Request is one request to the API server, as the audit log has it.
type Request struct {
	// Verb is as in RBAC: get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is empty for discovery and other requests that concern no object.
	Group, Resource, Subresource string
	Namespace, Name              string
	URI                          string
	DryRun                       bool
	// Code is the HTTP status; 0 for a request that has not been answered.
	Code int
}

// IsWrite reports whether the verb is one that writes. Dry runs and access reviews count.
func (r Request) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// IsChange reports whether the request asks to store something: a write that is no dry run and no review.
func (r Request) IsChange() bool {
	return r.IsWrite() && !r.DryRun && r.Group != "authorization.k8s.io" && r.Group != "authentication.k8s.io"
}

// Succeeded reports whether the request has been answered, and with a success.
func (r Request) Succeeded() bool { return r.Code >= 200 && r.Code < 300 }

func (r Request) String() string { return fmt.Sprintf("%s %s: %d", r.Verb, r.URI, r.Code) }

func (d Dir) auditLog() string    { return d.path(logFolder, "audit.log") }
func (d Dir) auditPolicy() string { return d.path(configFolder, "audit.yaml") }

// The policy keeps the RequestReceived stage, which is logged before the client
// has its answer. That makes a count exact as soon as the client has returned.
func (d Dir) writeAuditPolicy() error {
	return os.WriteFile(d.auditPolicy(), fmt.Appendf(nil, `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - {level: None, users: [%q, "system:apiserver"]}
  - {level: Request, verbs: [delete, deletecollection]} # for dryRun, which a delete has in its body
  - {level: Metadata}
`, systemUser), 0o600)
}

// AuditMark is a place in the audit log. The zero value is its start.
type AuditMark int64

// MarkAudit returns the present end of the audit log.
func (d Dir) MarkAudit() (AuditMark, error) {
	info, err := os.Stat(d.auditLog())
	if err != nil {
		return 0, err
	}
	return AuditMark(info.Size()), nil
}

// Requests returns what a user has asked of the API server since a mark, in order of arrival.
func (d Dir) Requests(ctx context.Context, user string, since AuditMark) ([]Request, error) {
	var requests []Request
	// The answer is logged just after it is sent. One that a killed server never gave is not waited for long.
	err := wait.PollUntilContextTimeout(ctx, pollInterval, 3*time.Second, true, func(context.Context) (answered bool, err error) {
		requests, err = d.readAudit(user, since)
		return !slices.ContainsFunc(requests, func(r Request) bool { return r.Code == 0 }), err
	})
	if wait.Interrupted(err) {
		err = ctx.Err()
	}
	return requests, err
}

type auditEvent struct {
	AuditID, Stage, Verb, RequestURI string
	User                             struct{ Username string }
	ObjectRef                        struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	RequestObject                    struct{ DryRun []string }
	ResponseStatus                   struct{ Code int }
}

func (d Dir) readAudit(user string, since AuditMark) ([]Request, error) {
	file, err := os.Open(d.auditLog())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.Seek(int64(since), io.SeekStart); err != nil {
		return nil, err
	}
	var requests []Request
	index := map[string]int{}
	for lines := bufio.NewReaderSize(file, 1<<16); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return requests, nil
		} else if err != nil {
			return nil, err
		}
		// A mark can fall inside a line, which then does not parse.
		var event auditEvent
		if !bytes.Contains(line, []byte(user)) || json.Unmarshal(line, &event) != nil || event.User.Username != user {
			continue
		}
		if i, seen := index[event.AuditID]; seen {
			requests[i] = event.request()
		} else if event.Stage == "RequestReceived" {
			index[event.AuditID] = len(requests)
			requests = append(requests, event.request())
		}
	}
}

func (e auditEvent) request() Request {
	uri, err := url.ParseRequestURI(e.RequestURI)
	return Request{
		Verb: e.Verb, URI: e.RequestURI, Code: e.ResponseStatus.Code,
		Group: e.ObjectRef.APIGroup, Resource: e.ObjectRef.Resource, Subresource: e.ObjectRef.Subresource,
		Namespace: e.ObjectRef.Namespace, Name: e.ObjectRef.Name,
		DryRun: err == nil && uri.Query().Has("dryRun") || len(e.RequestObject.DryRun) > 0,
	}
}
