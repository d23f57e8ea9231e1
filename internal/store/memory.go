package store

import (
	"context"
	"slices"
	"sync"
)

// Memory is a Store that lasts as long as the process. It can be loaded again after Close.
type Memory struct {
	mu     sync.Mutex
	values map[string][]byte
}

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{values: map[string][]byte{}} }

// Load implements Store.
func (m *Memory) Load(_ context.Context, each func(key string, value []byte) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, value := range m.values {
		if err := each(key, value); err != nil {
			return err
		}
	}
	return nil
}

// Apply implements Store.
func (m *Memory) Apply(_ context.Context, batch map[string][]byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, value := range batch {
		if value == nil {
			delete(m.values, key)
		} else {
			m.values[key] = slices.Clone(value)
		}
	}
	return nil
}

// Close implements Store.
func (*Memory) Close() error { return nil }
