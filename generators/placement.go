package generators

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/offshoot/offshoot/internal/facts"
)

// place settles the cluster of each row of an environment, among those that its rule matches now.
func (r *run) place(e *environment, matching []*facts.Cluster) {
	u := e.rule
	noCluster := refuse(codeNoCluster, "clusters %q matches no cluster", u.Clusters)
	if u.Placement == placeAll {
		for _, d := range e.members {
			switch {
			case d.why != nil:
			case d.cluster != nil && d.subject.Cluster != "" && r.selects(u.Clusters, d.cluster, d.running()):
			case len(matching) > 0 || d.motion == nil:
				d.why = unmentioned
			default:
				d.why = noCluster
			}
		}
		return
	}
	if !e.alive() {
		return
	}
	cluster := r.present(e)
	if cluster == nil {
		cluster = spread(e.key, matching)
	}
	if cluster == nil {
		e.refuse(noCluster)
	}
	for _, d := range e.members {
		d.cluster = cluster
	}
}

// present returns the cluster on which an environment runs and may stay, or nil.
func (r *run) present(e *environment) *facts.Cluster {
	for _, d := range e.members {
		var cluster *facts.Cluster
		switch {
		case d.why != nil || !d.running():
		case d.claim != nil && d.claim.Cluster != "":
			cluster = r.cluster(d.claim.Cluster)
		case d.app != nil:
			if cluster = r.destination(d.app); cluster == nil && d.lost {
				r.strand(&d.candidate, lostCluster(d.app))
			}
		}
		if cluster != nil && r.selects(e.rule.Clusters, cluster, true) {
			return cluster
		}
	}
	return nil
}

// spread picks a cluster by rendezvous hashing, so that a cluster that comes or goes changes few picks.
func spread(key string, clusters []*facts.Cluster) *facts.Cluster {
	if len(clusters) == 0 {
		return nil
	}
	return slices.MaxFunc(clusters, func(a, b *facts.Cluster) int {
		x, y := sha256.Sum256([]byte(key+"\x00"+a.Key)), sha256.Sum256([]byte(key+"\x00"+b.Key))
		return bytes.Compare(x[:], y[:])
	})
}
