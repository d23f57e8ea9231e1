package inventory

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/store"
)

// load builds the working state and the first snapshot from the store.
func (inv *Inventory) load(ctx context.Context) error {
	l := loader{change: newChange(), claims: map[ledgerKey]map[string]*facts.Claim{}, texts: map[string]string{}}
	err := inv.opts.Store.Load(ctx, func(key string, value []byte) error {
		if err := l.decode(key, value); err != nil {
			return fmt.Errorf("%w: record %s: %w; restore it from a backup, or remove it to start afresh", store.ErrDamaged, key, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	l.texts = nil // Building the snapshot is the peak of a start.
	for key, ledger := range l.ledgers {
		ledger.Claims = l.claims[key]
	}

	snap := &facts.Snapshot{
		Version: 1, Sources: map[string]*facts.Source{}, ClusterGrace: inv.opts.ClusterGrace, Registries: inv.opts.Registries,
	}
	if inv.opts.ArgoNamespace != "" {
		snap.Argo = &facts.Argo{Namespace: inv.opts.ArgoNamespace}
	}
	for i, slot := range assignSlots(inv.opts.Sources, l.heads) {
		s := newSource(inv, inv.opts.Sources[i], slot, l.heads[slot])
		inv.sources, inv.bySlot[slot], snap.Sources[s.Name] = append(inv.sources, s), s, s.describe()
	}
	// The records of a source that has left the configuration stay in the store, for its return.
	for key, repo := range l.repos {
		if s := inv.bySlot[key.slot]; s != nil {
			l.repos[key] = s.restore(repo)
		}
	}
	for need, fact := range l.facts {
		inv.lookups[need] = &lookup{need: need, fact: fact, idle: inv.opened}
	}
	for id, at := range l.ended {
		inv.ended[id] = *at
	}
	if l.clusters != nil {
		inv.clusters, inv.clustersStored = *l.clusters, true
	}
	if snap.Argo == nil {
		inv.SetClusters(nil)
		// The configuration is as lasting as the store, so its clusters need not wait for their write.
		l.clusters = new(inv.clusters)
	}
	l.apply(snap)
	inv.published.Store(&publication{snap, make(chan struct{})})
	return nil
}

type loader struct {
	*change
	claims map[ledgerKey]map[string]*facts.Claim
	// texts lets the records that repeat an ID or a scope share one copy of it.
	texts map[string]string
}

func (l *loader) share(text string) string {
	if shared, ok := l.texts[text]; ok {
		return shared
	}
	l.texts[text] = text
	return text
}

var keyLengths = map[string]int{keySource: 2, keyRepo: 3, keyClusters: 1, keyFact: 6, keyEnded: 2, keyLedger: 3, keyClaim: 4, keyName: 3}

func (l *loader) decode(encodedKey string, value []byte) (err error) {
	var key []string
	if err := json.Unmarshal([]byte(encodedKey), &key); err != nil {
		return err
	}
	if len(key) == 0 || keyLengths[key[0]] != len(key) {
		return errors.New("its kind is unknown")
	}
	switch key[0] {
	case keySource:
		l.heads[key[1]], err = decode[sourceHead](value)
	case keyRepo:
		var repo *facts.Repo
		repo, err = decode[facts.Repo](value)
		// Decoding leaves up to half of a list's room unused, and branches are the largest part of the state.
		repo.Branches = slices.Clone(repo.Branches)
		l.repos[repoKey{key[1], key[2]}] = repo
	case keyClusters:
		l.clusters, err = decode[[]*facts.Cluster](value)
	case keyFact:
		l.facts[facts.Need{Kind: facts.NeedKind(key[1]), Source: key[2], Repo: key[3], Ref: key[4], Path: key[5]}], err = decode[facts.Fact](value)
	case keyEnded:
		l.ended[key[1]], err = decode[time.Time](value)
	case keyLedger:
		l.ledgers[ledgerKey{key[1], key[2]}], err = decode[facts.Ledger](value)
	case keyClaim:
		ledger := ledgerKey{key[1], key[2]}
		if l.claims[ledger] == nil {
			l.claims[ledger] = map[string]*facts.Claim{}
		}
		l.claims[ledger][l.share(key[3])], err = decode[facts.Claim](value)
	case keyName:
		var name *storedName
		name, err = decode[storedName](value)
		l.addNames = append(l.addNames, &facts.Name{Scope: l.share(key[1]), Owner: l.share(key[2]), Value: name.Value, Share: name.Share})
	}
	return err
}

func decode[T any](data []byte) (*T, error) {
	value := new(T)
	return value, json.Unmarshal(data, value)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:4])
}

// forgeKey stands for a forge in the IDs of rows. Neither the scheme nor the owner is part of it.
func forgeKey(o SourceOptions) string {
	address := o.URL
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = strings.ToLower(rest)
	}
	return digest(o.Type, strings.TrimRight(address, "/"))
}

// assignSlots finds each source's stored state. Either its name or its owner may have changed since.
func assignSlots(sources []SourceOptions, stored map[string]*sourceHead) []string {
	slots := make([]string, len(sources))
	known := slices.Sorted(maps.Keys(stored))
	for _, by := range []struct{ name, owner bool }{{true, true}, {false, true}, {true, false}} {
		for i, o := range sources {
			for _, slot := range known {
				head := stored[slot]
				if slots[i] == "" && !slices.Contains(slots, slot) && head.Forge == forgeKey(o) &&
					(!by.name || head.Name == o.Name) && (!by.owner || strings.EqualFold(head.Owner, o.Owner)) {
					slots[i] = slot
				}
			}
		}
	}
	for i, o := range sources {
		for seed := digest(forgeKey(o), o.Owner, o.Name); slots[i] == ""; seed = digest(seed) {
			if stored[seed] == nil && !slices.Contains(slots, seed) {
				slots[i] = seed
			}
		}
	}
	return slots
}
