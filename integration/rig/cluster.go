package rig

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Labels are Kubernetes labels.
type Labels = map[string]string

// Cluster is a Kubernetes API server with RBAC, its etcd, and the controllers that delete namespaces and dependants.
type Cluster struct {
	// Server is the API server's URL.
	Server string
	// Kubeconfig is the path of a kubeconfig with all rights.
	Kubeconfig string
	// Client has all rights, and knows Argo CD's types too.
	Client    client.WithWatch
	Clientset kubernetes.Interface

	dir, token string
	ca         []byte
}

// StartCluster starts an empty cluster, for Argo CD to deploy to.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	c := startAPIServer(t)
	c.startControllers(t)
	return c
}

func startAPIServer(t testing.TB) *Cluster {
	t.Helper()
	etcdURL, peerURL, addr := "http://"+FreeAddr(t), "http://"+FreeAddr(t), FreeAddr(t)
	NewProcess(t, "etcd", Tool(t, "etcd"), answers(etcdURL+"/health"),
		"--data-dir=data", "--logger=zap", "--log-level=error", "--unsafe-no-fsync",
		"--heartbeat-interval=50", "--election-timeout=250",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
	).Start(t)

	c := &Cluster{Server: "https://" + addr, dir: Dir(t, "cluster"), token: rand.Text()}
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	Must(t, err)
	keyFile := WriteFile(t, c.dir, "service-accounts.key", string(key))
	server := NewProcess(t, "kube-apiserver", Tool(t, "kube-apiserver"), func() error { return c.connect(t) },
		"--etcd-servers="+etcdURL, "--cert-dir="+c.dir,
		"--bind-address=127.0.0.1", "--secure-port="+port(addr),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--authorization-mode=RBAC",
		"--token-auth-file="+WriteFile(t, c.dir, "tokens.csv", c.token+",admin,admin,system:masters\n"),
		"--service-account-issuer="+c.Server,
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile,
		"--enable-priority-and-fairness=false",
	)
	// By default a third of its time goes into garbage collection, over Argo CD's large schemas.
	server.Env = []string{"GOGC=300", "GOMEMLIMIT=700MiB"}
	server.Start(t)
	c.Kubeconfig = c.writeKubeconfig(t, "admin", c.token)
	return c
}

// connect sets the clients, once the API server has written its certificate and is ready.
func (c *Cluster) connect(t testing.TB) (err error) {
	if c.ca, err = os.ReadFile(filepath.Join(c.dir, "apiserver.crt")); err != nil {
		return err
	}
	config := &rest.Config{
		Host: c.Server, BearerToken: c.token, TLSClientConfig: rest.TLSClientConfig{CAData: c.ca},
		QPS: -1, WarningHandler: rest.NoWarnings{},
	}
	if c.Clientset, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if err := c.Clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error(); err != nil {
		return err
	}
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return err
	}
	c.Client, err = client.NewWithWatch(config, client.Options{Scheme: types})
	return err
}

// startControllers does not wait: nothing is deleted yet.
func (c *Cluster) startControllers(t testing.TB) {
	t.Helper()
	NewProcess(t, "kube-controller-manager", Tool(t, "kube-controller-manager"), nil,
		"--kubeconfig="+c.Kubeconfig, "--controllers=namespace,garbagecollector", "--leader-elect=false",
		"--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500",
	).launch(t)
}

func (c *Cluster) writeKubeconfig(t testing.TB, user, token string) string {
	t.Helper()
	return WriteFile(t, c.dir, user+".kubeconfig", fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: rig
contexts: [{name: rig, context: {cluster: rig, user: rig, namespace: %s}}]
clusters: [{name: rig, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: rig, user: {token: %q}}]
`, Namespace, c.Server, filepath.Join(c.dir, "apiserver.crt"), token))
}

// KubeconfigFor returns the path of a kubeconfig with only the rights of a ServiceAccount.
func (c *Cluster) KubeconfigFor(t testing.TB, namespace, serviceAccount string) string {
	t.Helper()
	request, err := c.Clientset.CoreV1().ServiceAccounts(namespace).
		CreateToken(t.Context(), serviceAccount, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	Must(t, err)
	return c.writeKubeconfig(t, namespace+"."+serviceAccount, request.Status.Token)
}

// Apply applies YAML documents on the server, which refuses unknown fields. An object that names no namespace goes
// into Argo CD's.
func (c *Cluster) Apply(t testing.TB, manifests string) {
	t.Helper()
	for _, object := range decode(t, manifests) {
		if object.GetNamespace() == "" {
			object.SetNamespace(Namespace) // Ignored for a kind that has none.
		}
		Eventually(t, "the API server knows the kind "+object.GetKind(), func() error {
			err := c.Client.Patch(t.Context(), object, client.Apply, client.FieldOwner("rig"), client.ForceOwnership)
			if err != nil && !meta.IsNoMatchError(err) {
				t.Fatalf("apply %s %s: %v", object.GetKind(), object.GetName(), err)
			}
			return err
		})
	}
}

func decode(t testing.TB, manifests string) (objects []*unstructured.Unstructured) {
	t.Helper()
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var object map[string]any
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		Must(t, err)
		if object != nil {
			objects = append(objects, &unstructured.Unstructured{Object: object})
		}
	}
}

// WaitObject waits until an object exists, and reads it into object.
func (c *Cluster) WaitObject(t testing.TB, namespace, name string, object client.Object) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%T %s/%s exists", object, namespace, name), func() error {
		return c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object)
	})
}

// WaitObjectGone waits until there is no such object of the type of object.
func (c *Cluster) WaitObjectGone(t testing.TB, namespace, name string, object client.Object) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%T %s/%s is gone", object, namespace, name), func() error {
		switch err := c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object); {
		case apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return err
		}
		return fmt.Errorf("it exists, with deletionTimestamp %v", object.GetDeletionTimestamp())
	})
}

// WaitConfigMap waits until a ConfigMap holds these values, among others.
func (c *Cluster) WaitConfigMap(t testing.TB, namespace, name string, want map[string]string) {
	t.Helper()
	Eventually(t, fmt.Sprintf("ConfigMap %s/%s holds %v", namespace, name, want), func() error {
		var configMap corev1.ConfigMap
		if err := c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &configMap); err != nil {
			return err
		}
		for key, value := range want {
			if configMap.Data[key] != value {
				return fmt.Errorf("it holds %v", configMap.Data)
			}
		}
		return nil
	})
}

// SetAvailable writes the status that makes Argo CD call a Deployment Healthy, or else Degraded. It holds for the
// present spec: after a change the Deployment is Progressing, as it is at first.
func (c *Cluster) SetAvailable(t testing.TB, namespace, name string, available bool) {
	t.Helper()
	Eventually(t, fmt.Sprintf("the status of Deployment %s/%s is set", namespace, name), func() error {
		var d appsv1.Deployment
		if err := c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &d); err != nil {
			return err
		}
		n := *d.Spec.Replicas
		d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n}
		if available {
			d.Status.ReadyReplicas, d.Status.AvailableReplicas = n, n
		} else {
			d.Status.Conditions = []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse, Reason: "ProgressDeadlineExceeded"},
			}
		}
		return c.Client.Status().Update(t.Context(), &d)
	})
}
