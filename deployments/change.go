package deployments

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
)

// UpdateFunc changes a copy of the live Deployment in place. An error leaves the Deployment as it is.
type UpdateFunc func(live *appsv1.Deployment) error

// PatchFunc returns the two sides of a three-way merge, given a copy of the live Deployment.
// An error leaves the Deployment as it is.
type PatchFunc func(live *appsv1.Deployment) (original, modified *appsv1.Deployment, err error)

// change is any of the ways to say what should change, reduced to a three-way merge.
type change struct {
	key
	sides PatchFunc
	// create is what to create if the Deployment does not exist. Nil makes that an error.
	create *appsv1.Deployment
	err    error // of the arguments
}

var (
	errNilDeployment = errors.New("the Deployment is nil")
	errNilFunc       = errors.New("the function is nil")
)

func twoWay(desired *appsv1.Deployment) change {
	if desired == nil {
		return change{err: errNilDeployment}
	}
	return change{key: keyOf(desired), sides: func(live *appsv1.Deployment) (_, _ *appsv1.Deployment, _ error) {
		return superseded(live, desired), desired, nil
	}}
}

func creation(desired *appsv1.Deployment) change {
	c := twoWay(desired)
	c.create = desired
	return c
}

func threeWay(original, modified *appsv1.Deployment) change {
	if original == nil || modified == nil {
		return change{err: errNilDeployment}
	}
	return computed(keyOf(modified), func(*appsv1.Deployment) (_, _ *appsv1.Deployment, _ error) { return original, modified, nil })
}

func edited(at key, edit UpdateFunc) change {
	if edit == nil {
		return change{err: errNilFunc}
	}
	return computed(at, func(live *appsv1.Deployment) (_, _ *appsv1.Deployment, _ error) {
		original := live.DeepCopy()
		return original, live, edit(live)
	})
}

func computed(at key, sides PatchFunc) change {
	if sides == nil {
		return change{err: errNilFunc}
	}
	return change{key: at, sides: sides}
}

func (c change) check(ctx context.Context) error {
	if c.err != nil {
		return c.err
	}
	return c.key.check(ctx)
}

// against returns what the change makes of the live Deployment.
func (c change) against(live *appsv1.Deployment) (*appsv1.Deployment, error) {
	original, modified, err := c.sides(live.DeepCopy())
	if err != nil {
		return nil, err
	}
	for _, side := range []*appsv1.Deployment{original, modified} {
		if side == nil {
			return nil, errNilDeployment
		}
		if side.Name != "" && side.Name != c.name || side.Namespace != "" && side.Namespace != c.namespace {
			return nil, fmt.Errorf("the change is for another one, %s in %s", side.Name, side.Namespace)
		}
	}
	return merge(original, modified, live)
}
