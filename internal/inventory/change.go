package inventory

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
)

// change is a batch of edits to the stored facts. In its maps a nil value is a deletion.
type change struct {
	heads    map[string]*sourceHead
	repos    map[repoKey]*facts.Repo
	clusters *[]*facts.Cluster
	facts    map[facts.Need]*facts.Fact
	ended    map[string]*time.Time

	ledgers             map[ledgerKey]*facts.Ledger
	addNames, dropNames []*facts.Name

	// These two are published with the rest, but not stored.
	badSecrets *[]string
	prompted   time.Time
}

type repoKey struct{ slot, id string }

type ledgerKey struct{ set, key string }

// sourceHead is what is stored of a source besides its repositories.
type sourceHead struct {
	Name  string       `json:"name"`
	Forge string       `json:"forge"`
	Owner string       `json:"owner"`
	Swept bool         `json:"swept,omitempty"`
	Fault *facts.Fault `json:"fault,omitempty"`
}

func newChange() *change {
	return &change{
		heads: map[string]*sourceHead{}, repos: map[repoKey]*facts.Repo{}, facts: map[facts.Need]*facts.Fact{},
		ended: map[string]*time.Time{}, ledgers: map[ledgerKey]*facts.Ledger{},
	}
}

// overlay adds the later edits of the working state. Ledgers and names are never among those.
func (c *change) overlay(later *change) {
	maps.Copy(c.heads, later.heads)
	maps.Copy(c.repos, later.repos)
	maps.Copy(c.facts, later.facts)
	maps.Copy(c.ended, later.ended)
	c.clusters, c.badSecrets = cmp.Or(later.clusters, c.clusters), cmp.Or(later.badSecrets, c.badSecrets)
	if !later.prompted.IsZero() {
		c.prompted = later.prompted
	}
}

// The first part of each key in the store. What follows only tells records apart, and is a JSON list of strings.
const (
	keySource   = "source"
	keyRepo     = "repo"
	keyClusters = "clusters"
	keyFact     = "fact"
	keyEnded    = "ended"
	keyLedger   = "ledger"
	keyClaim    = "claim"
	keyName     = "name"
)

// batch collects encoded records.
type batch struct {
	records map[string][]byte
	err     error
}

func put[T any](b *batch, value *T, key ...string) {
	encodedKey, err := json.Marshal(key)
	var encoded []byte
	if value != nil && err == nil {
		encoded, err = json.Marshal(value)
	}
	b.records[string(encodedKey)], b.err = encoded, cmp.Or(b.err, err)
}

// encode adds the records that turn the stored form of before into that of the changed state.
func (c *change) encode(b *batch, before *facts.Snapshot) {
	for slot, head := range c.heads {
		put(b, head, keySource, slot)
	}
	for key, repo := range c.repos {
		put(b, repo, keyRepo, key.slot, key.id)
	}
	if c.clusters != nil {
		put(b, c.clusters, keyClusters)
	}
	for n, fact := range c.facts {
		put(b, fact, keyFact, string(n.Kind), n.Source, n.Repo, n.Ref, n.Path)
	}
	for id, at := range c.ended {
		put(b, at, keyEnded, id)
	}
	for _, name := range c.dropNames {
		put[facts.Name](b, nil, keyName, name.Scope, name.Owner)
	}
	for _, name := range c.addNames {
		put(b, &storedName{name.Value, name.Share}, keyName, name.Scope, name.Owner)
	}
	for key, ledger := range c.ledgers {
		encodeLedger(b, key, before.Ledger(key.set, key.key), ledger)
	}
}

type storedName struct {
	Value string `json:"value"`
	Share string `json:"share,omitempty"`
}

// encodeLedger writes only the claims that changed.
func encodeLedger(b *batch, key ledgerKey, old, ledger *facts.Ledger) {
	var had, has map[string]*facts.Claim
	if old != nil {
		had = old.Claims
	}
	if ledger != nil {
		has = ledger.Claims
	}
	if old == nil || ledger == nil || !old.Asked.Equal(ledger.Asked) || old.Source != ledger.Source {
		put(b, ledger, keyLedger, key.set, key.key)
	}
	for id := range had {
		if has[id] == nil {
			put[facts.Claim](b, nil, keyClaim, key.set, key.key, id)
		}
	}
	for id, claim := range has {
		if had[id] != claim {
			put(b, claim, keyClaim, key.set, key.key, id)
		}
	}
}

// apply makes the change in a copy of a snapshot.
func (c *change) apply(next *facts.Snapshot) {
	c.applySources(next)
	if c.clusters != nil {
		next.Clusters, next.SettingChanged = *c.clusters, next.Version
	}
	if c.badSecrets != nil {
		editArgo(next, func(argo *facts.Argo) { argo.BadSecrets, argo.ClustersSynced = *c.badSecrets, true })
	}
	if len(c.facts) > 0 {
		next.Facts, next.FactsChanged = next.Facts.With(c.facts), next.Version
	}
	if len(c.ended) > 0 || len(c.dropNames) > 0 {
		next.Ended, next.SettingChanged = next.Ended.With(c.ended), next.Version
	}
	next.Names = next.Names.With(c.addNames, c.dropNames)
	if !c.prompted.IsZero() {
		next.Prompted = c.prompted
	}

	sets := map[string]*facts.Ledgers{}
	for key, ledger := range c.ledgers {
		if sets[key.set] == nil {
			sets[key.set] = &facts.Ledgers{ByKey: map[string]*facts.Ledger{}, Changed: next.Version}
			if old := next.Ledgers.Get(key.set); old != nil {
				maps.Copy(sets[key.set].ByKey, old.ByKey)
			}
		}
		if sets[key.set].ByKey[key.key] = ledger; ledger == nil {
			delete(sets[key.set].ByKey, key.key)
		}
	}
	for set, ledgers := range sets {
		if len(ledgers.ByKey) == 0 {
			sets[set] = nil
		}
	}
	next.Ledgers = next.Ledgers.With(sets)
}

func (c *change) applySources(next *facts.Snapshot) {
	repos := map[string]map[string]*facts.Repo{}
	for key, repo := range c.repos {
		if repos[key.slot] == nil {
			repos[key.slot] = map[string]*facts.Repo{}
		}
		repos[key.slot][key.id] = repo
	}
	next.Sources = maps.Clone(next.Sources)
	for name, old := range next.Sources {
		head := c.heads[old.Slot]
		if head == nil && repos[old.Slot] == nil {
			continue
		}
		source := *old
		source.Repos, source.Changed = old.ReposWith(repos[old.Slot]), next.Version
		if head != nil {
			source.Swept, source.Fault = head.Swept, head.Fault
		}
		next.Sources[name] = &source
	}
}

// empty reports whether there is nothing to store and nothing to publish.
func (c *change) empty() bool {
	return len(c.heads)+len(c.repos)+len(c.facts)+len(c.ended)+len(c.ledgers)+len(c.addNames)+len(c.dropNames) == 0 &&
		c.clusters == nil && c.badSecrets == nil
}

// whole is the change that builds a snapshot's stored facts from nothing.
func (inv *Inventory) whole(snap *facts.Snapshot) *change {
	c := newChange()
	for _, s := range inv.sources {
		source := snap.Sources[s.Name]
		c.heads[s.slot] = &sourceHead{s.Name, s.forge, s.Owner, source.Swept, source.Fault}
		for _, repo := range source.Repos {
			c.repos[repoKey{s.slot, repo.ID}] = repo
		}
	}
	c.clusters = &snap.Clusters
	maps.Insert(c.facts, snap.Facts.All())
	maps.Insert(c.ended, snap.Ended.All())
	for _, name := range snap.Names.All() {
		c.addNames = append(c.addNames, name)
	}
	for set, ledgers := range snap.Ledgers.All() {
		for key, ledger := range ledgers.ByKey {
			c.ledgers[ledgerKey{set, key}] = ledger
		}
	}
	return c
}
