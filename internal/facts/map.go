package facts

import (
	"hash/maphash"
	"iter"
	"maps"
)

const shardCount = 128

var shardSeed = maphash.MakeSeed()

// Map is an immutable map. A changed copy shares every shard that the change left alone, so that a snapshot costs
// what changed and not what exists. The zero value is empty.
type Map[K comparable, V any] struct {
	shards *[shardCount]map[K]*V
}

func shardOf[K comparable](key K) uint64 { return maphash.Comparable(shardSeed, key) % shardCount }

// Get returns nil for a missing key.
func (m Map[K, V]) Get(key K) *V {
	if m.shards == nil {
		return nil
	}
	return m.shards[shardOf(key)][key]
}

// Len counts the entries.
func (m Map[K, V]) Len() int {
	if m.shards == nil {
		return 0
	}
	n := 0
	for _, shard := range m.shards {
		n += len(shard)
	}
	return n
}

// All yields the entries in no order.
func (m Map[K, V]) All() iter.Seq2[K, *V] {
	return func(yield func(K, *V) bool) {
		if m.shards == nil {
			return
		}
		for _, shard := range m.shards {
			for key, value := range shard {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}

// With returns a copy with the changes made. A nil value deletes its key.
func (m Map[K, V]) With(changes map[K]*V) Map[K, V] {
	if len(changes) == 0 {
		return m
	}
	var shards [shardCount]map[K]*V
	if m.shards != nil {
		shards = *m.shards
	}
	var copied [shardCount]bool
	for key, value := range changes {
		i := shardOf(key)
		if !copied[i] {
			fresh := make(map[K]*V, len(shards[i])+1)
			maps.Copy(fresh, shards[i])
			shards[i], copied[i] = fresh, true
		}
		if value == nil {
			delete(shards[i], key)
		} else {
			shards[i][key] = value
		}
	}
	return Map[K, V]{&shards}
}
