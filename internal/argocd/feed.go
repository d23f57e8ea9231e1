package argocd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"time"

	"go.uber.org/zap"

	"github.com/offshoot/offshoot/internal/kube"
)

const (
	minPause = 100 * time.Millisecond
	maxPause = 15 * time.Second
)

// identity is the part of an object's metadata that a feed needs.
type identity struct {
	Namespace       string `json:"namespace"`
	Name            string `json:"name"`
	ResourceVersion string `json:"resourceVersion"`
}

type objectKey struct{ namespace, name string }

func (i identity) key() objectKey { return objectKey{i.Namespace, i.Name} }

// feed follows one resource by list and watch. It decodes each object as an O, and keeps only the V trimmed from it.
type feed[O, V any] struct {
	selection kube.Selection
	// everywhere widens the selection to all namespaces, where that is allowed.
	everywhere bool
	trim       func(*O) (identity, V)
	// set and drop, if not nil, are told of each change. whole is called whenever values is complete and current.
	set   func(V)
	drop  func(namespace, name string)
	whole func(values map[objectKey]V)
	// check, if not nil, names a fault in what was read.
	check func(values map[objectKey]V) error

	values map[objectKey]V
	// scope is the selection of the last whole list.
	scope kube.Selection
}

func (f *feed[O, V]) run(ctx context.Context, c *Client, sink Sink) {
	f.values = map[objectKey]V{}
	report := faultReporter(ctx, f.selection.Name, c.log, sink)
	version := ""
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		var err error
		if version == "" {
			version, err = f.list(ctx, c)
		}
		if err == nil {
			began := time.Now()
			version, err = f.watch(ctx, c, version, report)
			if time.Since(began) > maxPause {
				pause = minPause
			}
		}
		if err != nil {
			report(err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

// list brings the values up to date. Only a whole list can show that an object is gone.
func (f *feed[O, V]) list(ctx context.Context, c *Client) (string, error) {
	seen := make(map[objectKey]bool, len(f.values))
	each := func(o *O) {
		id, value := f.trim(o)
		seen[id.key()] = true
		f.put(id.key(), value)
	}
	scope := f.selection
	if f.everywhere {
		scope.Namespace = ""
	}
	version, err := kube.List(ctx, c.kube, scope, each)
	// Once we have seen all namespaces, falling back would make the objects of the others look deleted.
	sawAll := f.scope == scope
	if f.everywhere && !sawAll && len(seen) == 0 && errors.Is(err, kube.ErrForbidden) {
		scope = f.selection
		version, err = kube.List(ctx, c.kube, scope, each)
	}
	if err != nil {
		return "", fmt.Errorf("list %s: %w", scope.Name, err)
	}
	if f.everywhere && scope != f.scope {
		c.log.Info("watching Argo CD", zap.String("resource", scope.Name), zap.Bool("allNamespaces", scope.Namespace == ""))
	}
	f.scope = scope
	for key := range f.values {
		if !seen[key] {
			f.remove(key)
		}
	}
	f.whole(f.values)
	return version, nil
}

// watch follows changes until the connection ends, and returns the version to go on from, or none for a new list.
func (f *feed[O, V]) watch(ctx context.Context, c *Client, version string, report func(error)) (string, error) {
	opened := false
	check := func() {
		if opened = true; f.check == nil {
			report(nil)
		} else {
			report(f.check(f.values))
		}
	}
	err := kube.Watch(ctx, c.kube, f.scope, version, check, func(event kube.EventType, o *O) {
		id, value := f.trim(o)
		version = id.ResourceVersion
		if event == kube.Deleted {
			f.remove(id.key())
		} else if event == kube.Bookmark || !f.put(id.key(), value) {
			return
		}
		f.whole(f.values)
		check()
	})
	_, garbled := errors.AsType[*json.SyntaxError](err)
	switch {
	case errors.Is(err, kube.ErrExpired):
		return "", nil
	case opened && !garbled: // a broken connection is no fault until it cannot be made again
		return version, nil
	default: // listing again keeps us fairly current even where a watch never works
		return "", fmt.Errorf("watch %s: %w", f.scope.Name, err)
	}
}

func (f *feed[O, V]) put(key objectKey, value V) (changed bool) {
	if old, ok := f.values[key]; ok && reflect.DeepEqual(old, value) {
		return false
	}
	f.values[key] = value
	if f.set != nil {
		f.set(value)
	}
	return true
}

func (f *feed[O, V]) remove(key objectKey) {
	delete(f.values, key)
	if f.drop != nil {
		f.drop(key.namespace, key.name)
	}
}

// faultReporter passes on each change of a resource's fault.
func faultReporter(ctx context.Context, resource string, log *zap.Logger, sink Sink) func(error) {
	last := ""
	return func(err error) {
		text := ""
		if err != nil {
			text = err.Error()
		}
		if text == last || ctx.Err() != nil {
			return
		}
		if last = text; err != nil {
			log.Warn("cannot follow Argo CD, and keeping what is known", zap.String("resource", resource), zap.Error(err))
		} else {
			log.Info("following Argo CD again", zap.String("resource", resource))
		}
		sink.SetWatchFault(resource, err)
	}
}

// once adapts a sink's call that follows the first whole list.
func once[V any](synced func()) func(map[objectKey]V) {
	done := false
	return func(map[objectKey]V) {
		if !done {
			done = true
			synced()
		}
	}
}
