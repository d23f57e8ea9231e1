//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"strings"
)

type addonRow struct {
	ID, AppName, Addon, Namespace, Revision string
	Cluster                                 struct{ Server string }
	Source                                  json.RawMessage
}

// application returns the row's Application as Argo CD keeps it for a chart of 20 resources that has had five syncs.
func (r addonRow) application(health string) string {
	const at = `"2026-01-01T00:00:00Z"`
	var resources, results, history []string
	for i := range 20 {
		object := fmt.Sprintf(`"group":"apps","version":"v1","kind":"Deployment","namespace":%q,"name":"%s-part-%d"`, r.Namespace, r.Addon, i)
		resources = append(resources, `{`+object+`,"status":"Synced","health":{"status":"Healthy"}}`)
		results = append(results, fmt.Sprintf(`{%s,"status":"Synced","hookPhase":"Running","syncPhase":"Sync",
			"message":"deployment.apps/%s-part-%d serverside-applied"}`, object, r.Addon, i))
	}
	synced := fmt.Sprintf(`"revision":%q,"source":%s`, r.Revision, r.Source)
	for i := range 5 {
		history = append(history, fmt.Sprintf(`{"id":%d,%s,"deployStartedAt":%s,"deployedAt":%[3]s,"initiatedBy":{"automated":true}}`, i, synced, at))
	}
	target := fmt.Sprintf(`"source":%s,"destination":{"server":%q,"namespace":%q}`, r.Source, r.Cluster.Server, r.Namespace)
	return fmt.Sprintf(`{"apiVersion":"argoproj.io/v1alpha1","kind":"Application",
		"metadata":{"namespace":"argocd","name":%q,"uid":"%036[1]s","creationTimestamp":%s,
			"annotations":{"offshoot/id":%q,"offshoot/sha":%q},
			"ownerReferences":[{"apiVersion":"argoproj.io/v1alpha1","kind":"ApplicationSet","name":"addons","controller":true}]},`,
		r.AppName, at, r.ID, r.Revision) +
		`"spec":{"project":"default",` + target + `,
			"syncPolicy":{"automated":{"prune":true,"selfHeal":true},"syncOptions":["CreateNamespace=true","ServerSideApply=true"]}},
		"status":{"health":{"status":"` + health + `"},"reconciledAt":` + at + `,"sourceType":"Helm",
			"sync":{"status":"Synced","revision":"` + r.Revision + `","comparedTo":{` + target + `}},
			"summary":{"images":["registry.example.com/` + r.Addon + `/controller:1.0.0","registry.example.com/` + r.Addon + `/agent:1.0.0"]},
			"resources":[` + strings.Join(resources, ",") + `],"history":[` + strings.Join(history, ",") + `],
			"operationState":{"phase":"Succeeded","message":"successfully synced (all tasks run)","startedAt":` + at + `,"finishedAt":` + at + `,
				"syncResult":{` + synced + `,"resources":[` + strings.Join(results, ",") + `]}}}}`
}
