package logs

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// The sandbox's containers print little and its streams never break, so these tests script the logs.
// The command's scripts follow real pods.

// serve returns a reader of running pods, each of which answers with its next log at each request.
// A line starts with the second of its time. The node has removed the logs of their previous runs.
func serve(t *testing.T, logs map[string][]string, options Options) *Reader {
	t.Helper()
	mux := http.NewServeMux()
	list := corev1.PodList{}
	for name, answers := range logs {
		list.Items = append(list.Items, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "shop", UID: types.UID(name)},
			Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}},
		})
		mux.HandleFunc("/api/v1/namespaces/shop/pods/"+name+"/log", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("previous") {
				fmt.Fprint(w, "unable to retrieve container logs for containerd://1")
				return
			}
			if len(answers) == 0 {
				http.Error(w, "the node is down", http.StatusBadGateway)
				return
			}
			for line := range strings.Lines(answers[0]) {
				fmt.Fprintf(w, "2026-01-02T03:04:0%sZ%s", line[:1], line[1:])
			}
			answers = answers[1:]
		})
	}
	mux.HandleFunc("/api/v1/namespaces/shop/pods", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(list)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	reader, err := Open(t.Context(), kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}), []Selection{{"shop", "a"}, {"shop", "b"}}, options)
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func TestReadMergesByTimeAndGoesOnWithoutAPod(t *testing.T) {
	t.Parallel()
	var got, warnings []string
	reader := serve(t, map[string][]string{"a": {"1 one\n4 four\r\n"}, "b": {"2 two\n3 \n5 no line end"}, "c": nil}, Options{
		OnLine:    func(l Line) { got = append(got, l.Source+":"+l.Text) },
		OnWarning: func(message string) { warnings = append(warnings, message) },
	})
	if err := reader.Read(t.Context()); err != nil || len(warnings) != 1 {
		t.Errorf("error %v, warnings %q", err, warnings)
	}
	if diff := cmp.Diff([]string{"a:one", "b:two", "b:", "a:four", "b:no line end"}, got); diff != "" {
		t.Error(diff)
	}
	if err := reader.Read(t.Context()); err == nil {
		t.Error("no log could be read, and there is no error")
	}
}

func TestAStreamThatIsOpenedAgainRepeatsAndLosesNothing(t *testing.T) {
	t.Parallel()
	reader := serve(t, map[string][]string{"a": {"1 a\n2 b\n2 b\n", "1 a\n2 b\n2 b\n2 b\n3 c\n", "3 c\n", "4 d\n3 late\n"}}, Options{})
	tail, got := reader.newTail(reader.pods[0], "main"), ""
	for range 4 {
		if err := tail.read(t.Context(), true, func(l Line) { got += l.Text + " " }); err != nil {
			t.Fatal(err)
		}
	}
	if want := "a b b b c d late "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEndlessLineIsCut(t *testing.T) {
	t.Parallel()
	var got []string
	reader := serve(t, map[string][]string{"a": {"1 " + strings.Repeat("x", 2*longestLine) + "\n2 next\n"}}, Options{OnLine: func(l Line) { got = append(got, l.Text) }})
	if err := reader.Read(t.Context()); err != nil || len(got) != 2 || len(got[0]) > longestLine || !strings.HasSuffix(got[0], "x…") || got[1] != "next" {
		t.Errorf("%d lines, error %v", len(got), err)
	}
}
