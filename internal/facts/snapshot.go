package facts

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
)

// Snapshot is everything that an answer may depend on. Nothing reachable from it ever changes, and all of it but the
// configuration and the live Applications is stored before it is published.
type Snapshot struct {
	// Version grows with each snapshot. The fields named Changed hold the version that last changed their part.
	Version uint64
	// Sources are by name.
	Sources map[string]*Source
	// Clusters is sorted by key.
	Clusters     []*Cluster
	ClusterGrace time.Duration
	// Registries are the hosts that a query may name.
	Registries []string
	// Argo is nil when the configuration has no argocd section.
	Argo *Argo
	// Apps are by the name of the ApplicationSet that owns them, and under "" when none does.
	Apps map[string]*Apps

	Facts   Map[Need, Fact]
	Names   Names
	Ledgers Map[string, Ledgers]
	// Ended holds when a hold was released, by its ID, and when a repository was given up, by EndedRepo.
	Ended Map[string, time.Time]

	// Prompted is when the webhook arrived that last led to a change.
	Prompted time.Time

	// SettingChanged covers Clusters, Argo, Ended and the dropping of Names.
	SettingChanged, FactsChanged uint64
}

// Argo is the state of our watches of Argo CD.
type Argo struct {
	Namespace                  string
	Settings                   ArgoSettings
	ClustersSynced, AppsSynced bool
	// Faults are those of failing watches, and BadSecrets those of unreadable cluster Secrets. Both are sorted.
	Faults, BadSecrets []string
}

// Apps holds the live Applications of one set, by AppKey.
type Apps struct {
	ByKey Map[string, Application]
	// Changed leaves out changes of an Application's Status, and StatusChanged covers all.
	Changed, StatusChanged uint64
}

// AppKey is an Application's key in Apps.
func AppKey(namespace, name string) string { return namespace + "/" + name }

// Ledger returns nil when the set has not been given an answer to that query.
func (s *Snapshot) Ledger(set, key string) *Ledger {
	if ledgers := s.Ledgers.Get(set); ledgers != nil {
		return ledgers.ByKey[key]
	}
	return nil
}

// FindRepo looks for a repository in every source of a forge. Without a result, swept says whether all have looked.
func (s *Snapshot) FindRepo(forge, id string) (repo *Repo, swept bool) {
	swept = true
	for _, source := range s.Sources {
		if source.Forge != forge {
			continue
		}
		swept = swept && source.Swept
		if found := source.Repo(id); found != nil && (repo == nil || found.Read) {
			repo = found
		}
	}
	return repo, swept
}

// EndedRepo is the key in Snapshot.Ended of a repository that was deleted, or whose hold has ended.
func EndedRepo(forge, id string) string { return "repository/" + forge + "/" + id }

// Hold keeps rows whose loss looks like an accident.
type Hold struct {
	ID, Subject, Reason string
	// Until is zero when only a release, or the subject's return, ends it.
	Since, Until time.Time
	// Source is the name of the source whose tokens may see it, and empty for a cluster.
	Source string
}

// HoldID derives a hold's ID from what tells it from every other hold, past and future.
func HoldID(kind string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return kind + "-" + hex.EncodeToString(sum[:6])
}
