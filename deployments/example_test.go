package deployments_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth/berth/deployments"
	"github.com/berth/berth/rollout"
)

// connect returns a client for the cluster that KUBECONFIG names.
func connect() *deployments.Client {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	client, err := deployments.New(kubernetes.NewForConfigOrDie(config), rollout.Options{})
	if err != nil {
		log.Fatal(err)
	}
	return client
}

func newDeployment(image string) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: os.Getenv("POD_NAMESPACE"), Name: "api", Labels: map[string]string{"app": "api"}},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "api"}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "api"}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "api", Image: image}}},
			},
		},
	}
}

func ExampleClient_CreateOrRoll() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()

	live, changed, err := connect().CreateOrRoll(ctx, newDeployment("ghcr.io/acme/api:1.4.2"), deployments.Migrations{
		Before: func(context.Context) error { fmt.Println("add the new column"); return nil },
		After:  func(context.Context) error { fmt.Println("drop the old column"); return nil },
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("changed:", changed, "available:", live.Status.AvailableReplicas)
}

func ExampleClient_RollingUpdateFunc() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()

	_, _, err := connect().RollingUpdateFunc(ctx, os.Getenv("POD_NAMESPACE"), "api", func(live *appsv1.Deployment) error {
		live.Spec.Template.Spec.Containers[0].Image = "ghcr.io/acme/api:missing"
		return nil
	}, deployments.Migrations{})
	if diagnosis, ok := errors.AsType[*rollout.Diagnosis](err); ok {
		fmt.Println(diagnosis.Cause, "-", diagnosis.Cure)
	} else if err != nil {
		log.Fatal(err)
	}
}
