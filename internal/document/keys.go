package document

import (
	"reflect"
	"slices"
	"sync"
)

// structKeys is the tagged fields of a struct type, with those of its embedded structs.
type structKeys struct {
	names  []string
	fields []reflect.StructField
}

var keyCache sync.Map // reflect.Type to structKeys

func keysOf(t reflect.Type) structKeys {
	if cached, ok := keyCache.Load(t); ok {
		return cached.(structKeys)
	}
	var keys structKeys
	for _, f := range reflect.VisibleFields(t) {
		if name := f.Tag.Get("key"); name != "" {
			keys.names = append(keys.names, name)
			keys.fields = append(keys.fields, f)
		}
	}
	keyCache.Store(t, keys)
	return keys
}

// Keys returns the dotted paths of every key that the struct v takes, sorted, for tests that hold docs and schemas
// to the code. A list adds nothing to a path (sources, sources.name), and a map's own keys are not listed.
func Keys(v any) []string {
	paths := keyPaths(reflect.TypeOf(v), "", nil)
	slices.Sort(paths)
	return paths
}

func keyPaths(t reflect.Type, prefix string, outer []reflect.Type) []string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || slices.Contains(outer, t) {
		return nil
	}
	var paths []string
	keys := keysOf(t)
	for i, name := range keys.names {
		paths = append(paths, prefix+name)
		paths = append(paths, keyPaths(keys.fields[i].Type, prefix+name+".", append(outer, t))...)
	}
	return paths
}
