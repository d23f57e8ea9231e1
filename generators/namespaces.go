package generators

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
)

// assignNamespaces gives each row the namespace that it has claimed, or else runs in, or else a new one. absent
// holds the fixed environments that get no row.
func (r *run) assignNamespaces(deployments, absent []*deployment) {
	var lost, fresh []*deployment
	for _, d := range deployments {
		switch d.space = r.names.of(facts.ScopeNamespace, d.spaceOwner()); {
		case d.space != "":
		case d.lost:
			lost = append(lost, d)
		default:
			fresh = append(fresh, d)
		}
	}
	seen := make([]sighting, len(lost))
	for i, d := range lost {
		seen[i] = sighting{r.spaceWish(d), d.app.DestNamespace, d.app.RowNamespace}
	}
	for i, namespace := range undecorate(seen) {
		if namespace == "" {
			fresh = append(fresh, lost[i])
		} else {
			r.claimNamespace(lost[i], namespace)
		}
	}
	slices.SortFunc(fresh, func(a, b *deployment) int { return compareCandidates(&a.candidate, &b.candidate) })
	shares := make(map[string]string, len(fresh))
	for _, d := range fresh {
		shares[d.id] = d.spaceShare()
	}
	var kept map[string]bool
	if len(fresh) > 0 {
		kept = r.keptNamespaces(absent)
	}
	for _, d := range fresh {
		wish := r.spaceWish(d)
		free := func(namespace string) bool {
			intrudes := kept[namespace] && d.rule.preview() && shares[d.id] != sharedNamespace
			return r.mayEnter(d, namespace, shares) && (!intrudes || r.names.taken(facts.ScopeNamespace, namespace))
		}
		namespace := wish.Choice(1)
		// Rows that share a namespace stay together in a hashed one, even when the plain one has come free.
		if !slices.Contains(r.names.holdersOf(facts.ScopeNamespace, namespace), shares[d.id]) || !free(namespace) {
			namespace = firstFree(wish, free)
		}
		r.claimNamespace(d, namespace)
	}
}

// keptNamespaces returns the namespaces that fixed environments will enter, whoever is there, once their branch is
// pushed or their gates open. A pattern with {branch} is left out: filling it would claim a slug.
func (r *run) keptNamespaces(absent []*deployment) map[string]bool {
	kept := map[string]bool{}
	for _, d := range absent {
		if ns := d.rule.Namespace; ns.set() && !ns.usesBranch() {
			kept[r.spaceWish(d).Choice(0)] = true
		}
	}
	return kept
}

// spaceOwner is the key of a row's claim on its namespace. Another pattern makes another claim.
func (d *deployment) spaceOwner() string {
	if !d.rule.Namespace.set() {
		return d.id
	}
	subject := d.subject
	subject.Variant = naming.Hash(subject.Variant, d.rule.variant(d.rule.Namespace))
	return subject.ID()
}

// spaceShare is equal for rows that are meant to share a namespace when their patterns give the same one.
func (d *deployment) spaceShare() string {
	pattern, subject := d.rule.Namespace, d.subject
	subject.Cluster, subject.Variant = "", ""
	switch {
	case !pattern.set() || d.rule.OwnNamespace:
	case !d.rule.preview() || !pattern.usesBranch():
		return sharedNamespace
	case d.fork() || pattern.Uses(varNumber):
	default:
		subject.Kind, subject.Name = facts.OfBranch, d.part()
		if !pattern.usesRepository() {
			subject.Repo = ""
		}
	}
	return subject.ID()
}

func (r *run) spaceWish(d *deployment) naming.Wish {
	wish := naming.Wish{Seed: d.spaceShare(), Limit: naming.MaxLabel}
	switch {
	case d.rule.Namespace.set():
		wish.Base = naming.Label(r.expand(d.rule.Namespace, d))
	case d.subject.Cluster == "":
		wish.Base = d.name
	default:
		wish.Base, _ = d.base()
	}
	if wish.Seed == sharedNamespace {
		wish.Seed = wish.Base
	}
	// A hash at the end would leave the name among Kubernetes' own.
	if d.rule.preview() && d.rule.Namespace.String() != wish.Base && (wish.Base == "kube" || strings.HasPrefix(wish.Base, "kube-")) {
		wish.Base = "preview-" + wish.Base
	}
	return wish
}

// mayEnter reports whether a row that is new to a namespace may have it. shares holds, by ID, the
// spaceShare of all such rows.
func (r *run) mayEnter(d *deployment, namespace string, shares map[string]string) bool {
	share, holders := shares[d.id], r.names.holdersOf(facts.ScopeNamespace, namespace)
	chosen := d.rule.Namespace.String() == namespace
	if d.rule.preview() && !chosen && (namespace == "default" || namespace == r.argoNamespace()) {
		return false
	}
	switch {
	case share == sharedNamespace:
		return true
	case !d.rule.preview():
		return !slices.ContainsFunc(holders, func(holder string) bool { return holder != share && holder != sharedNamespace })
	case len(holders) > 0:
		return !slices.ContainsFunc(holders, func(holder string) bool { return holder != share })
	}
	return !slices.ContainsFunc(r.fleet().byNamespace[namespace], func(app *facts.Application) bool {
		return app != d.app && shares[app.ID] != share
	})
}

func (r *run) argoNamespace() string {
	if r.snap.Argo == nil {
		return "argocd"
	}
	return r.snap.Argo.Namespace
}

func (r *run) claimNamespace(d *deployment, namespace string) {
	name := facts.Name{Scope: facts.ScopeNamespace, Owner: d.spaceOwner(), Value: namespace, Share: d.spaceShare()}
	if name.Share == name.Owner {
		name.Share = ""
	}
	d.space = r.names.claim(name)
}

// spaceKey is a namespace on a cluster.
type spaceKey struct{ cluster, namespace string }

// spaceLabels merges the labels of rows that share a namespace: Argo CD applies them all with one field manager, so
// that differing sets would undo each other.
type spaceLabels map[spaceKey]map[string]string

// addSpaceLabels merges in one row's labels. On a conflict the first value stays.
func (r *run) addSpaceLabels(merged spaceLabels, key spaceKey, labels map[string]string) {
	if len(labels) == 0 {
		return
	}
	before := merged[key]
	if before == nil || maps.Equal(before, labels) {
		merged[key] = labels
		return
	}
	merged[key] = maps.Clone(labels)
	for label, value := range before {
		if other, ok := labels[label]; ok && other != value {
			r.warn("namespace %s is given the label %s as both %q and %q, and gets the first", key.namespace, label, value, other)
		}
		merged[key][label] = value
	}
}

// ownership returns the metadata by which Argo CD takes a namespace for part of the row's Application, and deletes
// it along with that. It is withheld while anything else is in the namespace.
func (r *run) ownership(d *deployment, labels map[string]string) metadata {
	if !strings.HasPrefix(d.space, naming.Label(d.rule.Namespace.Prefix())) {
		// The fixed text is what shows that a namespace is for previews. One taken back from an Application may lack it.
		r.warn("%s does not own its namespace %s, which the pattern did not make", d.name, d.space)
		return metadata{orNoEntries(labels), noEntries}
	}
	share := d.spaceShare()
	others := slices.ContainsFunc(r.names.holdersOf(facts.ScopeNamespace, d.space), func(holder string) bool { return holder != share }) ||
		slices.ContainsFunc(r.fleet().byNamespace[d.space], func(app *facts.Application) bool {
			return app != d.app && (r.Set != "" || app.ID != d.id) && deploysTo(app, d.cluster)
		})
	if others {
		r.warn("%s does not own its namespace %s, which something else uses too", d.name, d.space)
		return metadata{orNoEntries(labels), noEntries}
	}

	// Argo CD tracks by the Application's own name, which a template may have made of ours.
	instance := d.name
	if d.app != nil {
		if instance = d.app.Name; d.app.Namespace != r.argoNamespace() {
			instance = d.app.Namespace + "_" + instance
		}
	}
	var settings facts.ArgoSettings
	if r.snap.Argo != nil {
		settings = r.snap.Argo.Settings
	}
	owned := metadata{map[string]string{}, map[string]string{"argocd.argoproj.io/tracking-id": instance + ":/Namespace:/" + d.space}}
	maps.Copy(owned.Labels, labels)
	if settings.InstallationID != "" {
		owned.Annotations["argocd.argoproj.io/installation-id"] = settings.InstallationID
	}
	// The default is the label up to Argo CD 2.14 and the annotation from 3.0, so without a setting both are given.
	if !strings.HasPrefix(settings.TrackingMethod, "annotation") && len(instance) <= naming.MaxLabel {
		owned.Labels[cmp.Or(settings.InstanceLabel, "app.kubernetes.io/instance")] = instance
	}
	return owned
}
