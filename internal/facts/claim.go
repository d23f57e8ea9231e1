package facts

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"time"
)

// Ledger is the last answer given to one query of one ApplicationSet.
type Ledger struct {
	Set string `json:"set"`
	// Key is the hash of Query.
	Key   string          `json:"key"`
	Query json.RawMessage `json:"query"`
	// Source is the slot of the source that the query read.
	Source string `json:"source,omitempty"`
	// Asked is when the set last asked, to the hour: storing each call would cost a write.
	Asked time.Time `json:"asked"`
	// Claims are by row ID, and are stored one by one.
	Claims map[string]*Claim `json:"-"`
}

// Ledgers holds the ledgers of one set, by Key.
type Ledgers struct {
	ByKey   map[string]*Ledger
	Changed uint64
}

// Claim is what a row was last given.
type Claim struct {
	// Since is when the row entered the answer.
	Since   Instant `json:"since"`
	Cluster string  `json:"cluster,omitempty"`
	// Path is the repository's path when the query last matched it.
	Path   string `json:"path,omitempty"`
	Branch string `json:"branch,omitempty"`
	// SHA is the commit that was given: for an add-on, its revision.
	SHA   string `json:"sha,omitempty"`
	Image Image  `json:"image,omitzero"`
	// Clock is when a preview's ttl started.
	Clock Instant `json:"clock,omitempty"`
	// Held is when a fixed environment lost its branch or repository.
	Held Instant `json:"held,omitempty"`
	// Addon is set on the claims of add-ons.
	Addon AddonClaim `json:"addon,omitzero"`
}

// AddonClaim is where an add-on's revision is found, and what a rollout must remember of its row.
type AddonClaim struct {
	// Repo is the ID of the repository that has the revision, and Folder the add-on's path there.
	Repo   string `json:"repo,omitempty"`
	Folder string `json:"folder,omitempty"`
	// Proven is the last of the row's revisions that passed its wave.
	Proven string `json:"proven,omitempty"`
	// Wave is the wave, from 1, for which the revision was let through. Zero is unknown.
	Wave int32 `json:"wave,omitempty"`
	// Behind is set when a later change has reached its wave, and the row could not follow.
	Behind bool `json:"behind,omitempty"`
	// Left is when the add-on last left a cluster of an earlier wave.
	Left Instant `json:"left,omitempty"`
}

// Image is a container image. It is also the row key image.
type Image struct {
	Name   string `json:"name"`
	Tag    string `json:"tag"`
	Digest string `json:"digest"`
}

// The scopes within which a Name is unique. Slugs have one for each repository.
const (
	ScopeApp       = "app"
	ScopeNamespace = "namespace"
)

// Name is a claimed Application name, namespace or slug. It lasts until its subject and its Application are gone.
type Name struct {
	Scope string `json:"scope"`
	// Owner is the ID of a Subject.
	Owner string `json:"owner"`
	Value string `json:"value"`
	// Share lets several owners have one value, when it is equal and not empty.
	Share string `json:"share,omitempty"`
}

// Holder is who has the value: the owner, or all that share it.
func (n *Name) Holder() string { return cmp.Or(n.Share, n.Owner) }

// Scoped is an owner or a value within a scope.
type Scoped struct{ Scope, Text string }

// Use counts the names that one holder has of a value.
type Use struct {
	Holder string
	Count  int
}

// Names holds every claimed name.
type Names struct {
	byOwner Map[Scoped, Name]
	byValue Map[Scoped, []Use]
}

// Of returns nil when the owner has no name in the scope.
func (n Names) Of(scope, owner string) *Name { return n.byOwner.Get(Scoped{scope, owner}) }

// Uses returns the holders of a value.
func (n Names) Uses(scope, value string) []Use {
	if uses := n.byValue.Get(Scoped{scope, value}); uses != nil {
		return *uses
	}
	return nil
}

// All yields the names in no order.
func (n Names) All() iter.Seq2[Scoped, *Name] { return n.byOwner.All() }

// With returns a copy with names added and dropped. An owner whose name is added must have none.
func (n Names) With(add, drop []*Name) Names {
	owners := make(map[Scoped]*Name, len(add)+len(drop))
	values := make(map[Scoped]*[]Use, len(add)+len(drop))
	count := func(name *Name, delta int) {
		key := Scoped{name.Scope, name.Value}
		var uses []Use
		if changed, ok := values[key]; !ok {
			uses = slices.Clone(n.Uses(name.Scope, name.Value))
		} else if changed != nil {
			uses = *changed
		}
		i := slices.IndexFunc(uses, func(u Use) bool { return u.Holder == name.Holder() })
		if i < 0 {
			i, uses = len(uses), append(uses, Use{Holder: name.Holder()})
		}
		if uses[i].Count += delta; uses[i].Count <= 0 {
			uses = slices.Delete(uses, i, i+1)
		}
		if values[key] = &uses; len(uses) == 0 {
			values[key] = nil
		}
	}
	for _, name := range drop {
		owners[Scoped{name.Scope, name.Owner}] = nil
		count(name, -1)
	}
	for _, name := range add {
		owners[Scoped{name.Scope, name.Owner}] = name
		count(name, +1)
	}
	return Names{n.byOwner.With(owners), n.byValue.With(values)}
}
