package inventory

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
)

const (
	// Tidying follows a change after tidyDelay, and happens every tidyInterval without one.
	tidyDelay    = 30 * time.Second
	tidyInterval = 5 * time.Minute
	// idleLookups is how long a look-up that nobody wants is kept, also after a start.
	idleLookups = 10 * time.Minute
	// keepDeleted is how long a "repository deleted" event waits for the forge to stop showing the repository.
	keepDeleted = time.Hour
	// keepEnded outlasts any Application that Argo CD is slow, or not allowed, to delete.
	keepEnded = 365 * 24 * time.Hour
)

// tidyLoop forgets what is no longer of use.
func (inv *Inventory) tidyLoop(ctx context.Context) {
	var tidied uint64
	for pause(ctx, tidyDelay, nil) {
		inv.dropIdle(ctx)
		snap, replaced := inv.Watch()
		if inv.writing.acquire(ctx) != nil {
			return
		}
		c := newChange()
		if snap.Version != tidied {
			c.dropNames = unusedNames(inv.Snapshot())
		}
		// The write is made even when it is empty: it finds out that the state was wiped, or can be written again.
		if inv.commit(ctx, c, true) == nil {
			tidied = snap.Version
		}
		inv.writing.release()
		pause(ctx, tidyInterval-tidyDelay, replaced)
	}
}

func (inv *Inventory) dropIdle(ctx context.Context) {
	inv.mu.Lock()
	now := time.Now()
	for owner, w := range inv.wants {
		if !w.until.IsZero() && now.After(w.until) {
			inv.setWant(owner, want{})
		}
	}
	for need, l := range inv.lookups {
		if l.users > 0 || now.Sub(l.idle) < idleLookups {
			continue
		}
		delete(inv.lookups, need)
		if l.fact != nil {
			inv.dirty.facts[need] = nil
		} else if need.Kind == facts.NeedPulls {
			delete(inv.bySlot[need.Source].pullsWanted, need.Repo)
		}
	}
	for id, at := range inv.ended {
		if now.Sub(at) > keepEnded {
			delete(inv.ended, id)
			inv.dirty.ended[id] = nil
		}
	}
	inv.setClusters(inv.clusters)
	if !inv.dirty.empty() {
		inv.flushWithin(sweepDelay)
	}
	inv.mu.Unlock()

	for _, s := range inv.sources {
		inv.mu.Lock()
		maps.DeleteFunc(s.deleted, func(_ string, at time.Time) bool { return now.Sub(at) > keepDeleted })
		inv.mu.Unlock()
		if now.Sub(inv.opened) >= idleLookups {
			s.dropUnwantedPulls(ctx)
		}
	}
}

// dropUnwantedPulls forgets lists that are no longer kept fresh, so that a later query cannot be answered from them.
func (s *source) dropUnwantedPulls(ctx context.Context) {
	unwanted := func(repo *facts.Repo) bool {
		s.inv.mu.Lock()
		defer s.inv.mu.Unlock()
		return repo != nil && repo.Pulls != nil && !s.pullsWanted[repo.ID]
	}
	for _, repo := range s.known() {
		if unwanted(repo) {
			s.update(ctx, repo.ID, sweepDelay, func(e *edit) {
				if unwanted(e.repo) {
					e.repo.Pulls = nil
				}
			})
		}
	}
}

// unusedNames returns the names whose subject is gone, and that neither an answer nor an Application still has.
func unusedNames(snap *facts.Snapshot) []*facts.Name {
	if snap.Argo != nil && (!snap.Argo.AppsSynced || !snap.Argo.ClustersSynced) {
		return nil
	}
	clusters := map[string]bool{"": true}
	for _, c := range snap.Clusters {
		clusters[c.Key] = true
	}
	addons := listedAddons(snap)
	var suspects []*facts.Name
	for _, name := range snap.Names.All() {
		subject, ok := facts.ParseSubject(name.Owner)
		// The namespace outlives an add-on, and so stays closed to previews.
		removed := subject.Kind == facts.OfAddon && name.Scope == facts.ScopeApp && !addons[[2]string{subject.Repo, subject.Name}]
		if ok && (removed || !clusters[subject.Cluster] || subjectGone(snap, subject)) {
			suspects = append(suspects, name)
		}
	}
	if len(suspects) == 0 {
		return nil
	}

	// A namespace or a slug stays with any row of its subject, whatever the pattern. A slug knows no cluster, and
	// a stack's no repository.
	used := map[facts.Subject]bool{}
	use := func(id string) {
		if subject, ok := facts.ParseSubject(id); ok {
			subject.Variant = ""
			used[subject] = true
			subject.Cluster = ""
			used[subject] = true
			subject.Repo = ""
			used[subject] = true
		}
	}
	for _, ledgers := range snap.Ledgers.All() {
		for _, ledger := range ledgers.ByKey {
			for id, claim := range ledger.Claims {
				use(id)
				if subject, ok := facts.ParseSubject(id); ok && claim.Branch != "" {
					used[facts.Subject{Kind: facts.OfBranch, Forge: subject.Forge, Repo: subject.Repo, Name: claim.Branch}] = true
				}
			}
		}
	}
	for _, apps := range snap.Apps {
		for _, app := range apps.ByKey.All() {
			use(app.ID)
			for _, holder := range snap.Names.Uses(facts.ScopeApp, app.Name) {
				use(holder.Holder)
			}
		}
	}
	var unused []*facts.Name
	for _, name := range suspects {
		subject, _ := facts.ParseSubject(name.Owner)
		if subject.Variant = ""; !used[subject] {
			unused = append(unused, name)
		}
	}
	return unused
}

// listedAddons returns the folders of the catalogs that are in use, by their repository's ID and their name.
func listedAddons(snap *facts.Snapshot) map[[2]string]bool {
	listed := map[[2]string]bool{}
	for need, fact := range snap.Facts.All() {
		if fact.Catalog != nil {
			for _, folder := range fact.Catalog.Folders {
				listed[[2]string{need.Repo, folder.Name}] = true
			}
		}
	}
	return listed
}

// subjectGone reports whether the facts show that a subject no longer exists. Unknown is not gone.
func subjectGone(snap *facts.Snapshot, subject facts.Subject) bool {
	if subject.Repo == "" {
		// A stack has no existence apart from its rows.
		return true
	}
	repo, _ := snap.FindRepo(subject.Forge, subject.Repo)
	switch {
	case repo == nil:
		return snap.Ended.Get(facts.EndedRepo(subject.Forge, subject.Repo)) != nil
	case subject.Kind == facts.OfBranch:
		return repo.Read && !repo.HasBranchKey(subject.Name) && repo.Branch(subject.Name) == nil
	case subject.Kind == facts.OfPull:
		number, _ := strconv.Atoi(subject.Name)
		return repo.Pulls != nil && repo.Pulls.Read && repo.Pulls.Get(number) == nil
	}
	return false
}
