package generators

import (
	"errors"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/document"
	"github.com/offshoot/offshoot/internal/facts"
)

type addonsKeys struct {
	commonKeys
	Repository    string            `key:"repository"`
	Branch        string            `key:"branch"`
	Path          repoPath          `key:"path"`
	CloneProtocol cloneProtocol     `key:"cloneProtocol"`
	Clusters      selector          `key:"clusters"`
	Rollout       []selector        `key:"rollout"`
	Soak          document.Duration `key:"soak"`
	MaxUnhealthy  int               `key:"maxUnhealthy"`
}

// The codes of exclusions that only add-ons have. They are part of the contract.
const (
	codeWaitingDependency = "waiting-for-dependency"
	codeWaitingWave       = "waiting-for-wave"
	codeWaitingKubernetes = "waiting-for-kubernetes"
	codeInvalidAddon      = "invalid-addon"
	codeRemoved           = "removed"
	codeUnknownAddon      = "unknown-addon"
)

func (k *addonsKeys) validate() error {
	switch k.Repository = strings.Trim(k.Repository, "/"); {
	case k.Repository == "":
		return errors.New("repository: give the path of the catalog's repository below the source's owner")
	case k.MaxUnhealthy < 0:
		return errors.New("maxUnhealthy: must not be negative")
	}
	return nil
}

// addonPlan is the working state of one run of the addons generator: a table of add-ons by clusters.
type addonPlan struct {
	*run
	keys    *addonsKeys
	catalog *facts.Catalog
	// addons is sorted by name, and also has those that have left the catalog and still run somewhere.
	addons []*addon
	byName map[string]*addon
	// sites is sorted by cluster key, and waves holds those of them that the query selects now.
	sites     []*addonSite
	waves     [][]*addonSite
	revisions map[addonRevisionKey]*addonRevision
}

// generate judges each add-on's waves by what ran before this answer, and then decides each row on its own cluster.
func (k *addonsKeys) generate(r *run) {
	r.noteBadSecrets()
	p := &addonPlan{run: r, keys: k, byName: map[string]*addon{}, revisions: map[addonRevisionKey]*addonRevision{}}
	traces := p.traces()
	if !p.readCatalog(traces) {
		p.keepFolders(traces)
		return
	}
	if !p.gated() {
		r.warn("the configuration has no argocd section, so dependsOn and rollout hold nothing back")
	} else if r.Set == "" {
		r.warn("no ApplicationSet has asked this query, so no add-on counts as running: these are the rows that a new one starts with")
	}
	p.layOut(slices.DeleteFunc(traces, p.foreign))
	for _, a := range p.addons {
		p.judgeWaves(a)
	}
	for s := range p.slots {
		// The answer for a fleet at rest outlasts any change of health, so it is not made again for each.
		if p.decide(s); !p.atRest(s) {
			r.watchStatus()
		}
	}
	p.giveRows()
	p.explainRest()
}

// gated reports whether we see Applications, without which no gate could ever open.
func (p *addonPlan) gated() bool { return p.snap.Argo != nil }

// explainRest gives reasons for the clusters and add-ons that have no place in the table.
func (p *addonPlan) explainRest() {
	if !p.Explain {
		return
	}
	if p.About != "" && !slices.ContainsFunc(p.addons, func(a *addon) bool { return p.about(a.name, "") }) {
		p.exclude(p.aboutName, p.aboutPart, refuse(codeUnknownAddon, "the catalog has no folder of that name"))
		return
	}
	for _, cluster := range p.snap.Clusters {
		switch {
		case cluster.Gone || p.keys.Clusters.matches(cluster.Labels, cluster.Local):
		case p.About == "":
			p.exclude(cluster.Name, "", p.keys.refuseCluster())
		case !slices.ContainsFunc(p.sites, func(s *addonSite) bool { return s.cluster == cluster }):
			p.exclude(p.aboutName, cluster.Name, p.keys.refuseCluster())
		}
	}
	if len(p.given) == 0 && len(p.res.Excluded) == 0 && p.About != "" {
		p.exclude(p.aboutName, p.aboutPart, refuse(codeNoCluster, "there is no such cluster"))
	}
}

func (k *addonsKeys) refuseCluster() *refusal {
	return refuse(codeFiltered, "the query's clusters %q does not match the cluster's labels", k.Clusters)
}
