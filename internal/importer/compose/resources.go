package compose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

func (w *workload) resources(to *spec.Container, from types.ContainerSpec) {
	limits, reserved := cmp.Or(w.deploy().Resources.Limits, &types.Resource{}), cmp.Or(w.deploy().Resources.Reservations, &types.Resource{})
	r := spec.Resources{Requests: map[string]spec.Quantity{}, Limits: map[string]spec.Quantity{}}
	most, least := cmp.Or(limits.MemoryBytes, from.MemLimit), cmp.Or(reserved.MemoryBytes, from.MemReservation)
	switch {
	case most > 0 && (least <= 0 || least >= most):
		r.Memory = size(most)
	case most > 0:
		r.Requests["memory"], r.Limits["memory"] = size(least), size(most)
	case least > 0:
		r.Requests["memory"] = size(least)
	}
	if reserved.NanoCPUs > 0 {
		r.CPU = cores(float32(reserved.NanoCPUs))
	}
	if limit := cmp.Or(float32(limits.NanoCPUs), from.CPUS); limit > 0 {
		// Kubernetes would reserve the whole limit, where Docker reserves nothing.
		r.CPU, r.Limits["cpu"] = cores(min(limit, cmp.Or(float32(reserved.NanoCPUs), 0.01))), cores(limit)
	}
	for _, device := range slices.Concat(from.Gpus, reserved.Devices) {
		count := max(int(device.Count), len(device.IDs), 1)
		r.Limits["nvidia.com/gpu"] = spec.Quantity(fmt.Sprint(count))
		w.note("deploy.resources", diag.BehaviorChanged,
			fmt.Sprintf("the device request is now nvidia.com/gpu: %d", count),
			"correct that if the nodes offer another kind")
	}
	if to.Resources = r; len(r.Requests)+len(r.Limits) == 0 {
		to.Resources.Requests, to.Resources.Limits = nil, nil
	}
}

// size rounds up to whole mebibytes.
func size(bytes types.UnitBytes) spec.Quantity {
	const mebibyte = 1 << 20
	return spec.Quantity(resource.NewQuantity((int64(bytes)+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI).String())
}

func cores(count float32) spec.Quantity {
	return spec.Quantity(resource.NewMilliQuantity(max(1, int64(math.Round(float64(count)*1000))), resource.DecimalSI).String())
}
