package generators

import (
	"time"

	"github.com/offshoot/offshoot/internal/facts"
)

// Input is all that an answer depends on besides its query.
type Input struct {
	Snapshot *facts.Snapshot
	// Set is the name of the ApplicationSet that asks, or empty.
	Set string
	Now time.Time
	// Explain fills Result.Entries and Result.Excluded.
	Explain bool
	// About narrows rows, entries and exclusions to REPOSITORY[@BRANCH], or for add-ons to ADDON[@CLUSTER].
	About string
}

// Row is one parameter set. Its JSON form is the contract.
type Row interface {
	// order is what rows are sorted by. No two rows of an answer have the same.
	order() string
}

// Result is what a generator makes of its Input.
type Result struct {
	// Unknown, when set, says why there is no answer. Rows and Claims must not be used then.
	Unknown  string
	Rows     []Row
	Warnings []string
	// Entries describes Rows, in the same order.
	Entries  []Entry
	Excluded []Exclusion
	Holds    []facts.Hold

	// Claims is the whole ledger of this answer, and Names the names that it is the first to use.
	// Both must be stored before Argo CD gets it.
	Claims map[string]*facts.Claim
	Names  []*facts.Name

	// Needs lists every look-up that was used or missed.
	Needs []facts.Need
	// Pending is set while something that the answer would use is on its way.
	Pending bool
	// Next is when time alone changes the answer, or zero.
	Next time.Time

	basis basis
}

// Entry describes a row for people.
type Entry struct {
	ID, AppName                              string
	Repository, Branch, Number, Title        string
	Environment, Addon                       string
	Cluster, Namespace, Host, WebURL, Server string
	// Revision is the commit that the row gives.
	Revision string
	Expires  time.Time
	// Waiting says what keeps the row from a newer commit, or why it is held.
	Waiting string
	// Wave is the cluster's place in an add-on rollout, from 1, and Target the revision on its way there.
	Wave   int
	Target string
	// App is the row's live Application, or nil.
	App *facts.Application
}

// Exclusion says why a subject has no row.
type Exclusion struct {
	// Subject is REPOSITORY[@BRANCH], ADDON[@CLUSTER] or a cluster's name.
	Subject string `json:"subject"`
	Code    string `json:"code"`
	Reason  string `json:"reason"`
	// Waiting is set when the subject will get a row without anyone changing the query.
	Waiting bool `json:"-"`
}

// The codes of exclusions. They are part of the contract.
const (
	codeFiltered          = "filtered"
	codeNotScanned        = "not-scanned"
	codeUnknownRepository = "unknown-repository"
	codeUnknownBranch     = "unknown-branch"
	codeArchived          = "archived"
	codeDeleting          = "marked-for-deletion"
	codeNoCode            = "no-code"
	codeUnreadable        = "unreadable"
	codeNoPullRequest     = "no-pull-request"
	codeWaitingImage      = "waiting-for-image"
	codeWaitingChecks     = "waiting-for-checks"
	codeExpired           = "expired"
	codeQueued            = "queued"
	codeNoCluster         = "no-cluster"
)

// basis records which parts of a snapshot a result was made from, and at which versions.
type basis struct {
	set, source string
	// everything is set when the result looked beyond its own source and set.
	everything, status, facts bool
	versions                  versions
}

type versions struct{ all, setting, source, ledgers, apps, facts uint64 }

func (b *basis) in(snap *facts.Snapshot) versions {
	v := versions{setting: snap.SettingChanged}
	if b.everything {
		v.all = snap.Version
	}
	if b.facts {
		v.facts = snap.FactsChanged
	}
	if source := snap.Sources[b.source]; source != nil {
		v.source = source.Changed
	}
	if ledgers := snap.Ledgers.Get(b.set); ledgers != nil {
		v.ledgers = ledgers.Changed
	}
	if apps := snap.Apps[b.set]; apps != nil && b.set != "" {
		if v.apps = apps.Changed; b.status {
			v.apps = apps.StatusChanged
		}
	}
	return v
}

// Current reports whether generating again would give the same result, so that it need not be done.
func (res *Result) Current(snap *facts.Snapshot, now time.Time) bool {
	return (res.Next.IsZero() || now.Before(res.Next)) && res.basis.in(snap) == res.basis.versions
}
