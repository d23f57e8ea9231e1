package generators

import (
	"cmp"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/facts"
)

type addonRow struct {
	ID                string              `json:"id"`
	AppName           string              `json:"appName"`
	Addon             string              `json:"addon"`
	Namespace         string              `json:"namespace"`
	Cluster           *clusterRow         `json:"cluster"`
	Revision          string              `json:"revision"`
	Source            *addonSource        `json:"source"`
	Params            map[string]string   `json:"params"`
	SyncOptions       []string            `json:"syncOptions"`
	IgnoreDifferences []ignoredDifference `json:"ignoreDifferences"`
	NamespaceMetadata metadata            `json:"namespaceMetadata"`
}

func (row *addonRow) order() string { return row.AppName }

// addonSource is an Application's spec.source. Argo CD takes the presence of a tool's key for the choice of that
// tool, so the others are left out.
type addonSource struct {
	RepoURL        string          `json:"repoURL"`
	Path           string          `json:"path"`
	TargetRevision string          `json:"targetRevision"`
	Helm           *addonHelm      `json:"helm,omitempty"`
	Plugin         *addonPlugin    `json:"plugin,omitempty"`
	Directory      *addonDirectory `json:"directory,omitempty"`
}

type addonHelm struct {
	ReleaseName string   `json:"releaseName"`
	ValueFiles  []string `json:"valueFiles"`
}

type addonPlugin struct {
	Name string `json:"name"`
}

type addonDirectory struct {
	Exclude string `json:"exclude"`
}

// addonLayout is what the rows of one revision share.
type addonLayout struct {
	// source is that of a cluster that has no values file of its own.
	source      addonSource
	syncOptions []string
	// layers is sorted by label, and overrides is by cluster name.
	layers    []addonLayer
	overrides map[string]string
}

// addonLayer is a file values/LABEL=VALUE.yaml.
type addonLayer struct{ label, value, file string }

func newAddonLayout(v *addonRevision, url string, files []string) *addonLayout {
	l := &addonLayout{source: addonSource{RepoURL: url, Path: v.folder, TargetRevision: v.sha}, syncOptions: syncOptions(v.spec.ServerSideApply)}
	if len(v.spec.IgnoreDifferences) > 0 {
		// Without it each sync would overwrite the very fields that are left to others.
		l.syncOptions = append(slices.Clip(l.syncOptions), "RespectIgnoreDifferences=true")
	}
	has := func(file string) bool { return slices.Contains(files, file) }
	switch {
	case v.spec.Plugin != "":
		l.source.Plugin = &addonPlugin{v.spec.Plugin}
	case has("Chart.yaml"):
		l.source.Helm = &addonHelm{v.spec.ReleaseName, []string{}}
		l.findValues(files)
	case has(addonFile) && !has("kustomization.yaml") && !has("kustomization.yml") && !has("Kustomization"):
		l.source.Directory = &addonDirectory{Exclude: addonFile}
	}
	return l
}

func (l *addonLayout) findValues(files []string) {
	l.overrides = map[string]string{}
	for _, file := range files {
		stem, isYAML := strings.CutSuffix(file, ".yaml")
		switch folder, name, _ := strings.Cut(stem, "/"); {
		case !isYAML:
		case stem == "values":
			l.source.Helm.ValueFiles = []string{file}
		case folder == "clusters":
			l.overrides[name] = file
		case folder == "values" && strings.Contains(name, "="):
			label, value, _ := strings.Cut(name, "=")
			l.layers = append(l.layers, addonLayer{label, value, file})
		}
	}
	slices.SortStableFunc(l.layers, func(a, b addonLayer) int { return cmp.Compare(a.label, b.label) })
}

// sourceFor returns the source with the values files of a cluster, weakest first.
func (l *addonLayout) sourceFor(cluster string, labels map[string]string) *addonSource {
	var files []string
	for _, layer := range l.layers {
		if value, ok := labels[layer.label]; ok && value == layer.value {
			files = append(files, layer.file)
		}
	}
	if file := l.overrides[cluster]; file != "" {
		files = append(files, file)
	}
	if len(files) == 0 {
		return &l.source
	}
	source := l.source
	source.Helm = &addonHelm{l.source.Helm.ReleaseName, slices.Concat(l.source.Helm.ValueFiles, files)}
	return &source
}

// labelsOf returns the labels that choose a slot's values files. A held row keeps those by which it was selected, so
// that a label lost by accident does not reconfigure it either.
func (p *addonPlan) labelsOf(s *addonSlot) map[string]string {
	if s.why == addonInGrace {
		if past := p.lastSelecting(s.given, s.site.cluster); past != nil {
			return past.Labels
		}
	}
	return s.site.cluster.Labels
}

func (p *addonPlan) giveRows() {
	candidates := make([]*candidate, 0, len(p.sites)*len(p.addons))
	reserved := map[*addonRevision]bool{}
	for s := range p.slots {
		switch {
		case s.given != nil:
			candidates = append(candidates, &s.candidate)
			if !reserved[s.given] {
				reserved[s.given] = true
				subject := facts.Subject{Kind: facts.OfAddon, Forge: p.source.Forge, Repo: s.given.repo, Name: s.addon.name}
				p.reserveNamespace(subject, s.given.spec.Namespace)
			}
		case s.site.member || s.present() || p.About != "":
			p.exclude(s.addon.name, s.site.cluster.Name, s.why)
		}
	}
	p.christen(candidates)

	firstLeft := make([]int, len(p.addons))
	for i, a := range p.addons {
		firstLeft[i] = p.firstLeft(a)
	}
	p.given = slices.Grow(p.given, len(candidates))
	labels := spaceLabels{}
	for _, site := range p.sites {
		p.surveySite(site, labels)
		for i := range site.slots {
			if s := &site.slots[i]; s.given != nil {
				p.giveRow(s, labels[spaceKey{site.cluster.Key, s.given.spec.Namespace}], p.remember(s, firstLeft[i]))
			}
		}
	}
}

// surveySite gathers the labels of a cluster's namespaces, and warns when its version would have mattered.
func (p *addonPlan) surveySite(site *addonSite, labels spaceLabels) {
	clear(labels)
	ranged := false
	for i := range site.slots {
		if v := site.slots[i].given; v != nil {
			p.addSpaceLabels(labels, spaceKey{site.cluster.Key, v.spec.Namespace}, v.spec.NamespaceLabels)
			ranged = ranged || v.spec.Kubernetes.constraints != nil
		}
	}
	if ranged && site.member && site.version == nil {
		p.warn("cluster %s passes every kubernetes range, as its label %s gives no version", site.cluster.Name, versionLabel)
	}
}

func (p *addonPlan) giveRow(s *addonSlot, spaceLabels map[string]string, memory facts.AddonClaim) {
	v, cluster := s.given, s.site.cluster
	row := &addonRow{
		ID: s.id, AppName: s.name, Addon: s.addon.name, Namespace: v.spec.Namespace, Cluster: p.clusterRow(cluster),
		Revision: v.sha, Source: v.sourceFor(cluster.Name, p.labelsOf(s)), Params: orNoEntries(v.spec.Params),
		SyncOptions: v.syncOptions, IgnoreDifferences: orEmpty(v.spec.IgnoreDifferences),
		NamespaceMetadata: metadata{orNoEntries(spaceLabels), noEntries},
	}
	claim := facts.Claim{Cluster: cluster.Key, Path: p.keys.Repository, SHA: v.sha, Addon: memory}
	p.give(s.id, s.addon.name, cluster.Name, row, claim, func() Entry {
		entry := Entry{
			ID: s.id, AppName: s.name, Repository: p.catalog.Repository.Path, Branch: cmp.Or(p.keys.Branch, p.catalog.Repository.DefaultBranch),
			Addon: s.addon.name, Cluster: cluster.Name, Server: cluster.Server, Namespace: row.Namespace,
			WebURL: p.catalog.Repository.WebURL, Revision: v.sha, Waiting: s.why.String(), App: s.app,
		}
		if s.site.member {
			entry.Wave = s.site.wave + 1
		}
		if s.wanted {
			entry.Target = s.addon.target.sha
		}
		return entry
	})
}
