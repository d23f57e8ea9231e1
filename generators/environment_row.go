package generators

import (
	"strconv"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
)

type environmentRow struct {
	branchRow
	Environment       string            `json:"environment"`
	Namespace         string            `json:"namespace"`
	Host              string            `json:"host"`
	Cluster           *clusterRow       `json:"cluster"`
	HeadSHA           string            `json:"headSha"`
	Number            string            `json:"number"`
	Title             string            `json:"title"`
	Image             facts.Image       `json:"image"`
	ExpiresAt         string            `json:"expiresAt"`
	Params            map[string]string `json:"params"`
	SyncOptions       []string          `json:"syncOptions"`
	NamespaceMetadata metadata          `json:"namespaceMetadata"`
}

var (
	clientSideSync = []string{"CreateNamespace=true"}
	serverSideSync = []string{"CreateNamespace=true", "ServerSideApply=true"}
)

// syncOptions returns a list that rows share, and nobody changes.
func syncOptions(serverSideApply *bool) []string {
	if serverSideApply != nil && !*serverSideApply {
		return clientSideSync
	}
	return serverSideSync
}

func (k *environmentsKeys) giveRows(r *run, deployments []*deployment) {
	labels := spaceLabels{}
	for _, d := range deployments {
		r.addSpaceLabels(labels, spaceKey{d.cluster.Key, d.space}, d.rule.NamespaceLabels)
	}
	hosts := map[string]*deployment{}
	for _, d := range deployments {
		row := k.row(r, d, labels[spaceKey{d.cluster.Key, d.space}])
		if first := hosts[row.Host]; first == nil {
			hosts[row.Host] = d
		} else if row.Host != "" && first.repo != d.repo {
			r.warn("host %s is shared by several repositories: put {repository} in the pattern, or route them by path", row.Host)
		} else if row.Host != "" && (first.subject.Kind != d.subject.Kind || first.subject.Name != d.subject.Name) {
			r.warn("host %s is shared by several environments of %s", row.Host, d.repo.Path)
		}
		if d.rule.Image != nil && d.image.Digest == "" {
			r.warn("%s ran before its rule had an image, and has none yet: %s", d.name, d.waiting)
		}

		claim := facts.Claim{Cluster: d.cluster.Key, Branch: d.branch, SHA: d.sha, Image: d.image, Clock: d.clock, Held: d.held}
		if !d.rule.preview() {
			if claim.Path = d.repo.Path; d.held != 0 && (d.repo.Deleting || d.repo.Unscanned || k.refusePath(d.repo.Path) != nil) {
				claim.Path = d.matchedAsPath
			}
			if last := d.lastGiven(); last != nil {
				// The ID of a hold is made of this, and must not change when the claim is first stored.
				claim.Since = last.Since
			}
		}
		r.give(d.id, d.repo.Path, d.part(), row, claim, func() Entry {
			entry := Entry{
				ID: d.id, AppName: d.name, Repository: d.repo.Path, Branch: d.branch, Number: row.Number, Title: row.Title,
				Environment: d.rule.Name, Cluster: d.cluster.Name, Server: d.cluster.Server, Namespace: d.space, Host: row.Host,
				WebURL: d.repo.WebURL, Revision: d.sha, Expires: d.expires, Waiting: d.waiting, App: d.app,
			}
			if d.pull != nil {
				entry.WebURL = d.pull.WebURL
			}
			return entry
		})
	}
}

func (k *environmentsKeys) row(r *run, d *deployment, labels map[string]string) *environmentRow {
	u := d.rule
	row := &environmentRow{
		branchRow:   newBranchRow(&d.candidate, d.repo, k.CloneProtocol, d.branch, r.slugOf(d), d.sha),
		Environment: u.Name, Namespace: d.space, Host: naming.Host(r.expand(u.Host, d)), Cluster: r.clusterRow(d.cluster),
		HeadSHA: d.head, Image: d.image, ExpiresAt: timestamp(d.expires), Params: noEntries,
		SyncOptions: syncOptions(u.ServerSideApply), NamespaceMetadata: metadata{orNoEntries(labels), noEntries},
	}
	if d.motion == nil {
		row.HeadSHA = d.sha
	}
	if d.pull != nil {
		row.Number, row.Title = strconv.Itoa(d.pull.Number), d.pull.Title
	}
	if len(u.Params) > 0 {
		row.Params = make(map[string]string, len(u.Params))
		for key, p := range u.Params {
			row.Params[key] = r.expand(p, d)
		}
	}
	if u.OwnNamespace {
		row.NamespaceMetadata = r.ownership(d, labels)
	}
	return row
}
