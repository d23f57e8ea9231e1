package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/kube"
)

const refreshAnnotation = "argocd.argoproj.io/application-set-refresh"

var appSets = kube.Resource{Group: "argoproj.io", Version: "v1alpha1", Name: "applicationsets"}

type appSet struct {
	Meta struct {
		identity
		Annotations struct {
			// Refresh counts whatever its value.
			Refresh *string `json:"argocd.argoproj.io/application-set-refresh"`
		} `json:"annotations"`
	} `json:"metadata"`
	Spec generatorList `json:"spec"`
}

type generatorList struct {
	Generators []generator `json:"generators"`
}

type generator struct {
	Plugin struct {
		ConfigMapRef struct {
			Name string `json:"name"`
		} `json:"configMapRef"`
	} `json:"plugin"`
	Matrix generatorList `json:"matrix"`
	Merge  generatorList `json:"merge"`
}

func (l generatorList) calls(plugin string) bool {
	return slices.ContainsFunc(l.Generators, func(g generator) bool {
		return g.Plugin.ConfigMapRef.Name == plugin || g.Matrix.calls(plugin) || g.Merge.calls(plugin)
	})
}

func (c *Client) appSetFeed(sink SetSink) *feed[appSet, facts.AppSet] {
	return &feed[appSet, facts.AppSet]{
		selection:  kube.Selection{Collection: appSets.In(c.namespace)},
		everywhere: true,
		trim: func(s *appSet) (identity, facts.AppSet) {
			return s.Meta.identity, facts.AppSet{
				Namespace: s.Meta.Namespace, Name: s.Meta.Name,
				Ours: s.Spec.calls(c.plugin), Refreshing: s.Meta.Annotations.Refresh != nil,
			}
		},
		set:   sink.SetAppSet,
		drop:  sink.DeleteAppSet,
		whole: once[facts.AppSet](sink.AppSetsSynced),
	}
}

// Annotate sets or removes the annotation that makes Argo CD reconcile an ApplicationSet at once. A set that no
// longer exists is no error.
func (c *Client) Annotate(ctx context.Context, namespace, name string, on bool) error {
	var value any // null removes it
	if on {
		value = "true"
	}
	patch := map[string]any{"metadata": map[string]any{"annotations": map[string]any{refreshAnnotation: value}}}
	if err := c.kube.Patch(ctx, appSets.In(namespace), name, patch); err != nil && !errors.Is(err, kube.ErrNotFound) {
		return fmt.Errorf("annotate the ApplicationSet %s/%s: %w", namespace, name, err)
	}
	return nil
}
