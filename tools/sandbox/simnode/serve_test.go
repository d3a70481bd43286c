package simnode

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth/berth/tools/sandbox/port"
)

// The pods here have an address of loopback, and a clock of the test's own that is an hour behind.
func TestWhenAContainerAnswers(t *testing.T) {
	for _, tt := range []struct {
		tag   string
		after time.Duration
		want  error
	}{
		{"serves", 0, nil},
		{"1", 0, syscall.ECONNREFUSED},
		{"serves-unready", time.Minute, syscall.ECONNREFUSED},
		{"serves-crash", 0, syscall.ECONNREFUSED},
		{"serves-slow9s", 8 * time.Second, syscall.ECONNREFUSED},
		{"serves-slow9s", 9 * time.Second, nil},
		{"serves-dies9s", 8 * time.Second, nil},
		{"serves-dies9s", 9 * time.Second, syscall.ECONNREFUSED},
		{"serves-freezes", time.Minute, os.ErrDeadlineExceeded},
	} {
		t.Run(tt.tag+" after "+tt.after.String(), func(t *testing.T) {
			address, err := port.ReserveOn(netip.MustParseAddr("127.0.0.3"))
			if err != nil {
				t.Fatal(err)
			}
			defer address.Release()
			live := &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyAlways, Containers: []corev1.Container{{
				Image: "a:" + tt.tag, Ports: []corev1.ContainerPort{{ContainerPort: int32(address.Port()), Protocol: corev1.ProtocolTCP}},
			}}}}
			start := time.Now().Add(-time.Hour)
			p := newPod(live, address.Addr().String(), start)
			p.reachable = true
			defer close(p.gone)
			for _, now := range []time.Time{start, start.Add(tt.after)} {
				p.clock = clock{now: now}
				if err := p.step(sources{}, live); err != nil {
					t.Fatal(err)
				}
			}
			client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
			if errors.Is(tt.want, os.ErrDeadlineExceeded) {
				client.Timeout = 300 * time.Millisecond
			}
			// A container that has ended closes its ports a moment later.
			if wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
				var response *http.Response
				if response, err = client.Get("http://" + address.String()); err == nil {
					_ = response.Body.Close()
				} else if os.IsTimeout(err) {
					err = os.ErrDeadlineExceeded
				}
				return errors.Is(err, tt.want), nil
			}) != nil {
				t.Errorf("got %v, want %v", err, tt.want)
			}
		})
	}
}
