package argocd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/offshoot/offshoot/internal/kube"
)

func TestMissingPermissions(t *testing.T) {
	role := Permissions("argocd")
	for name, c := range map[string]struct {
		granted []kube.Permission
		missing string
		wide    bool
	}{
		"Role":         {role, "[]", false},
		"ClusterRole":  {append(AppPermissions(""), role...), "[]", true},
		"no Secrets":   {role[2:], "[list secrets in namespace argocd watch secrets in namespace argocd]", false},
		"only reading": {append(AppPermissions("")[:4], role...), "[patch applicationsets.argoproj.io in all namespaces]", false},
	} {
		a := newArgo(t)
		a.Deny(only(c.granted...))
		missing, err := a.client.MissingPermissions(t.Context())
		equal(t, name, []any{fmt.Sprint(missing), err}, []any{c.missing, nil})
		wide, err := a.client.ClusterWide(t.Context())
		equal(t, name+", cluster-wide", []any{wide, err}, []any{c.wide, nil})
	}
}

func TestPlugin_namesEachMistakeInTurn(t *testing.T) {
	a := newArgo(t)
	config := func(data string) func() {
		return func() { a.Put("configmaps", `{"metadata":{"namespace":"argocd","name":"offshoot"},"data":{`+data+`}}`) }
	}
	secret := func(name, labels, key string) func() {
		return func() {
			a.Put("secrets", fmt.Sprintf(`{"metadata":{"namespace":"argocd","name":%q,"labels":{%s}},"data":{%q:%q}}`, name, labels, key, b64("s3cr3t\n")))
		}
	}
	const partOf = `"app.kubernetes.io/part-of":"argocd"`
	for _, step := range []struct {
		do   func()
		says string
	}{
		{func() {}, "ConfigMap argocd/offshoot does not exist"},
		{func() { a.Delete("configmaps", "argocd", "argocd-cm") }, "set argocd.namespace"},
		{config(``), "has no baseUrl"},
		{config(`"baseUrl":"http://offshoot","token":"s3cr3t"`), "$SECRET:KEY"},
		{config(`"baseUrl":"http://offshoot","token":"$plugin.token"`), "Secret argocd/argocd-secret does not exist"},
		{secret("argocd-secret", partOf, "plugin.token"), ""},
		{config(`"baseUrl":"http://offshoot","token":"$offshoot-token:token"`), "Secret argocd/offshoot-token does not exist"},
		{secret("offshoot-token", "", "other"), "has no key token"},
		{secret("offshoot-token", "", "token"), ErrUnlabelled.Error()},
		{secret("offshoot-token", partOf, "token"), ""},
	} {
		step.do()
		plugin, err := a.client.Plugin(t.Context())
		if step.says == "" {
			equal(t, "plugin", []any{plugin.BaseURL, plugin.Token, err}, []any{"http://offshoot", "s3cr3t", nil})
		} else if err == nil || !strings.Contains(err.Error(), step.says) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("error %v, want %q and no token", err, step.says)
		}
	}
	a.Deny(only())
	if _, err := a.client.Plugin(t.Context()); !errors.Is(err, kube.ErrForbidden) {
		t.Errorf("without permission: %v", err)
	}
}

func TestVersion(t *testing.T) {
	for _, c := range []struct {
		image, label, denied, want string
		tooOld                     bool
	}{
		{image: "quay.io/argoproj/argocd:v2.11.3", label: "v3.0.0", want: "2.11.3", tooOld: true},
		{image: "mirror.example.com:5000/argo-cd:2.11.4-debian@sha256:00", want: "2.11.4"},
		{image: "quay.io/argoproj/argocd:latest", label: "v2.9.10", want: "2.9.10", tooOld: true},
		{image: "quay.io/argoproj/argocd:v2.11.3", label: "v3.1.0", denied: "deployments", want: "3.1.0"},
		{image: "quay.io/argoproj/argocd@sha256:00", label: "v3.1.0", denied: "configmaps"},
	} {
		a := newArgo(t)
		a.Deny(func(p kube.Permission) bool { return p.Name == c.denied })
		a.Put("configmaps", fmt.Sprintf(`{"metadata":{"namespace":"argocd","name":"argocd-cm","labels":{"app.kubernetes.io/version":%q}}}`, c.label))
		a.Put("deployments", fmt.Sprintf(`{"metadata":{"namespace":"argocd","name":"d","labels":{"app.kubernetes.io/component":"applicationset-controller"}},
			"spec":{"template":{"spec":{"containers":[{"image":"proxy:1.2.3"},{"image":%q}]}}}}`, c.image))
		version, err := a.client.Version(t.Context())
		equal(t, c.image, []any{version, TooOld(version), err}, []any{c.want, c.tooOld, nil})
	}
}

func TestRESTConfig(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", path)
	for given, says := range map[string]string{"": "set argocd.kubeconfig", path: path} {
		if _, err := RESTConfig(given); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("without a file, %q: %v", given, err)
		}
	}
	const file = `{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],"clusters":[{"name":"c","cluster":{"server":"https://127.0.0.1:1"}}]}`
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, given := range []string{"", path} {
		if config, err := RESTConfig(given); err != nil || config.Host != "https://127.0.0.1:1" {
			t.Errorf("%q: %v, %v", given, config, err)
		}
	}
}
