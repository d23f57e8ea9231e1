package generators

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/document"
	"github.com/offshoot/offshoot/internal/facts"
)

// generator is the typed form of one generator's query keys.
type generator interface {
	common() *commonKeys
	// validate judges what decoding alone cannot. It runs once, and may prepare the keys for use.
	validate() error
	generate(r *run)
}

// binder is a generator whose keys must also fit the configuration.
type binder interface {
	bind(snap *facts.Snapshot, source *facts.Source) error
}

var generatorsByName = map[string]func() generator{
	"branches":     func() generator { return new(branchesKeys) },
	"pullRequests": func() generator { return new(pullsKeys) },
	"clusters":     func() generator { return new(clustersKeys) },
	"environments": func() generator { return new(environmentsKeys) },
	"addons":       func() generator { return new(addonsKeys) },
}

type commonKeys struct {
	Generator string `key:"generator"`
	Source    string `key:"source"`
	MinRows   int    `key:"minRows"`
}

func (k *commonKeys) common() *commonKeys { return k }

// Query is a checked query. It is immutable, and safe for concurrent use.
type Query struct {
	keys generator
	json []byte
	key  string
}

// Parse checks a query. Its error names the key at fault.
func Parse(node *document.Node) (*Query, error) {
	names := slices.Sorted(maps.Keys(generatorsByName))
	if !node.IsNull() && node.Kind != document.Map {
		return nil, errors.New("the query must be a map of keys and values")
	}
	name := node.Get("generator").Value()
	if name == "" {
		if !node.IsNull() {
			for _, field := range node.Fields {
				if document.Misspells(field.Key, "generator") {
					return nil, fmt.Errorf(`unknown key %q; the nearest valid key is "generator"`, field.Key)
				}
			}
		}
		return nil, fmt.Errorf("generator: give one of %s", strings.Join(names, ", "))
	}
	create := generatorsByName[name]
	if create == nil {
		return nil, fmt.Errorf("generator: %q is unknown; the nearest is %q", name, document.Nearest(name, names))
	}
	q := &Query{keys: create(), json: node.JSON()}
	if err := document.Decode(node, q.keys); err != nil {
		return nil, err
	}
	if q.keys.common().MinRows < 0 {
		return nil, errors.New("minRows: must not be negative")
	}
	if err := q.keys.validate(); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(q.json)
	q.key = hex.EncodeToString(sum[:10])
	return q, nil
}

// Generator is the name of the query's generator.
func (q *Query) Generator() string { return q.keys.common().Generator }

// JSON is the query's canonical form, which Parse reads again.
func (q *Query) JSON() []byte { return q.json }

// Key is the same for queries that differ only in the order of their keys or in quoting.
func (q *Query) Key() string { return q.key }

// Source returns the source that the query reads, or nil for one that reads none. The error says how the query does
// not fit the configuration.
func (q *Query) Source(snap *facts.Snapshot) (*facts.Source, error) {
	name := q.keys.common().Source
	source := snap.Sources[name]
	if source == nil {
		names := slices.Sorted(maps.Keys(snap.Sources))
		switch {
		case name == "" && q.Generator() == "clusters":
			return nil, nil
		case len(names) == 0:
			return nil, errors.New("source: the configuration has none")
		case name != "":
			return nil, fmt.Errorf("source: %q is unknown; the nearest is %q", name, document.Nearest(name, names))
		case len(names) > 1:
			return nil, errors.New("source: the configuration has several, so name one")
		}
		source = snap.Sources[names[0]]
	}
	if q.Generator() == "clusters" {
		return nil, nil
	}
	if b, ok := q.keys.(binder); ok {
		return source, b.bind(snap, source)
	}
	return source, nil
}
