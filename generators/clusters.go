package generators

import (
	"cmp"
	"slices"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
)

type clustersKeys struct {
	commonKeys
	Selector selector `key:"selector"`
}

type metadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

type clusterRow struct {
	Name           string   `json:"name"`
	NameNormalized string   `json:"nameNormalized"`
	Server         string   `json:"server"`
	Project        string   `json:"project"`
	Metadata       metadata `json:"metadata"`
}

func (row *clusterRow) order() string { return row.Name + "\x00" + row.Server }

func (*clustersKeys) validate() error { return nil }

func (k *clustersKeys) generate(r *run) {
	r.noteBadSecrets()
	for _, cluster := range r.snap.Clusters {
		id := "cluster/" + cluster.Key
		running := r.set.claims[id] != nil || r.set.fresh && r.runsOn(cluster)
		if !r.selects(k.Selector, cluster, running) {
			if !cluster.Gone {
				r.exclude(cluster.Name, "", refuse(codeFiltered, "selector %q does not match its labels", k.Selector))
			}
			continue
		}
		r.give(id, cluster.Name, "", r.clusterRow(cluster), facts.Claim{Cluster: cluster.Key}, func() Entry {
			return Entry{ID: id, Cluster: cluster.Name, Server: cluster.Server}
		})
	}
}

// runsOn reports whether the set has an Application on a cluster that has lately changed.
func (r *run) runsOn(cluster *facts.Cluster) bool {
	if apps := r.snap.Apps[r.Set]; apps != nil && r.Set != "" && len(cluster.Past) > 0 {
		for _, app := range apps.ByKey.All() {
			if !app.Deleting && deploysTo(app, cluster) {
				return true
			}
		}
	}
	return false
}

// noteBadSecrets warns of unreadable cluster Secrets. Every generator that reads clusters calls it.
func (r *run) noteBadSecrets() {
	if r.snap.Argo == nil {
		return
	}
	for _, fault := range r.snap.Argo.BadSecrets {
		r.warn("%s", fault)
		r.gap = cmp.Or(r.gap, fault)
	}
}

func (r *run) clusterRow(c *facts.Cluster) *clusterRow {
	if r.clusterRows == nil {
		r.clusterRows = map[*facts.Cluster]*clusterRow{}
	}
	if r.clusterRows[c] == nil {
		r.clusterRows[c] = &clusterRow{
			c.Name, naming.Normalized(c.Name), c.Server, c.Project, metadata{orNoEntries(c.Labels), orNoEntries(c.Annotations)},
		}
	}
	return r.clusterRows[c]
}

// selects reports whether a row may be on a cluster: the selector matches it or, for a row that runs there, did so
// within the grace period.
func (r *run) selects(s selector, c *facts.Cluster, running bool) bool {
	if !c.Gone && s.matches(c.Labels, c.Local) {
		return true
	}
	i := slices.IndexFunc(c.Past, func(p facts.PastLabels) bool { return s.matches(p.Labels, p.Local) })
	if !running || i < 0 {
		return false
	}
	h := facts.Hold{Subject: "cluster " + c.Name, Reason: "its labels changed, and no longer match", Since: c.Past[i].Until}
	if c.Gone && i == 0 {
		h.Reason = "it vanished"
	}
	h.ID, h.Until = facts.HoldID("cluster", c.Key, timestamp(h.Since)), h.Since.Add(r.snap.ClusterGrace)
	if !r.hold(h) {
		return false
	}
	r.warn("%s keeps its running rows until %s: %s", h.Subject, timestamp(h.Until), h.Reason)
	return true
}

// cluster returns the cluster with a key, or nil.
func (r *run) cluster(key string) *facts.Cluster {
	i, ok := slices.BinarySearchFunc(r.snap.Clusters, key, func(c *facts.Cluster, key string) int { return cmp.Compare(c.Key, key) })
	if !ok {
		return nil
	}
	return r.snap.Clusters[i]
}

// destination returns the cluster that an Application deploys to, or nil.
func (r *run) destination(app *facts.Application) *facts.Cluster {
	i := slices.IndexFunc(r.snap.Clusters, func(c *facts.Cluster) bool { return deploysTo(app, c) })
	if i < 0 {
		return nil
	}
	return r.snap.Clusters[i]
}

func deploysTo(app *facts.Application, c *facts.Cluster) bool {
	if app.DestName != "" {
		return app.DestName == c.Name
	}
	return app.DestServer == c.Server
}
