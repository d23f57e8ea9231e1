package kube

import (
	"context"
	"fmt"
)

// Permission is one thing that RBAC may allow. An empty Namespace means all, and an empty Object any.
type Permission struct {
	Collection
	Verb, Object string
}

// Permissions gives one permission for each verb, on the named object or on any.
func (c Collection) Permissions(object string, verbs ...string) []Permission {
	permissions := make([]Permission, len(verbs))
	for i, verb := range verbs {
		permissions[i] = Permission{c, verb, object}
	}
	return permissions
}

func (p Permission) String() string {
	text := p.Verb + " " + p.Name
	if p.Group != "" {
		text += "." + p.Group
	}
	if p.Object != "" {
		text += "/" + p.Object
	}
	if p.Namespace == "" {
		return text + " in all namespaces"
	}
	return text + " in namespace " + p.Namespace
}

var accessReviews = Resource{"authorization.k8s.io", "v1", "selfsubjectaccessreviews"}.In("")

// Missing asks the server which of the permissions our credentials lack.
func (c *Client) Missing(ctx context.Context, permissions []Permission) ([]Permission, error) {
	var missing []Permission
	for _, p := range permissions {
		review := map[string]any{"spec": map[string]any{"resourceAttributes": map[string]string{
			"group": p.Group, "resource": p.Name, "namespace": p.Namespace, "name": p.Object, "verb": p.Verb,
		}}}
		var answer struct {
			Status struct {
				Allowed bool `json:"allowed"`
			} `json:"status"`
		}
		if err := c.Create(ctx, accessReviews, review, &answer); err != nil {
			return nil, fmt.Errorf("ask whether we may %s: %w", p, err)
		}
		if !answer.Status.Allowed {
			missing = append(missing, p)
		}
	}
	return missing, nil
}
