package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

type istioctlPlugin struct {
	Metadata struct{ Name string }
	Spec     struct {
		Version  string
		Generate struct{ Command, Args []string }
	}
}

func TestIstioctl_generate_failsWhenEitherToolDoes(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh")
	}
	var plugin istioctlPlugin
	readCatalogFile(t, &plugin, "istioctl/plugin.yaml")
	const operator, echo = "echo 'kind: IstioOperator'", `echo "$*"; cat`
	for name, tc := range map[string]struct{ kustomize, istioctl, want string }{
		"both work":               {operator, echo, "manifest generate -f -\nkind: IstioOperator\n"},
		"kustomize fails halfway": {operator + "; exit 1", echo, ""},
		"kustomize gives nothing": {"true", echo, ""},
		"istioctl fails":          {operator, "exit 1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for tool, script := range map[string]string{"kustomize": tc.kustomize, "istioctl": tc.istioctl} {
				if err := os.WriteFile(filepath.Join(dir, tool), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
			words := append(plugin.Spec.Generate.Command, plugin.Spec.Generate.Args...)
			out, err := exec.Command(words[0], words[1:]...).Output()
			if string(out) != tc.want || (err != nil) != (tc.want == "") {
				t.Errorf("got %q and the error %v, want %q", out, err, tc.want)
			}
		})
	}
}

func TestIstioctl_component_addsASidecarOfThePluginsVersion(t *testing.T) {
	var plugin istioctlPlugin
	var example struct{ Plugin string }
	readCatalogFile(t, &plugin, "istioctl/plugin.yaml")
	readCatalogFile(t, &example, "istioctl/example/istio/addon.yaml")
	if want := plugin.Metadata.Name + "-" + plugin.Spec.Version; example.Plugin != want {
		t.Errorf("the example names the plugin %s, want %s", example.Plugin, want)
	}

	if _, err := exec.LookPath("kustomize"); err != nil && os.Getenv("CI")+os.Getenv("OFFSHOOT_REQUIRE_TOOLS") == "" {
		t.Skip("kustomize is not on PATH")
	}
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "istioctl"), os.DirFS("istioctl")); err != nil {
		t.Fatal(err)
	}
	for file, text := range map[string]string{
		"kustomization.yaml": "{namespace: argocd, resources: [argocd.yaml], components: [istioctl]}",
		"argocd.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: argocd-repo-server},
  spec: {template: {spec: {containers: [{name: argocd-repo-server, image: argocd}]}}}}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out, err := exec.Command("kustomize", "build", dir).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for text, times := range map[string]int{
		"containers:\n      - image: argocd\n":         1,
		"istio/istioctl:" + plugin.Spec.Version + "\n": 1,
		"kind: ConfigManagementPlugin":                 1,
		"runAsNonRoot: true":                           2,
	} {
		if got := strings.Count(string(out), text); got != times {
			t.Errorf("%q occurs %d times, want %d, in:\n%s", text, got, times, out)
		}
	}
}
