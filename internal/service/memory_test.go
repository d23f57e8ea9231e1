package service

import (
	"testing"
	"testing/fstest"
)

func TestCgroupLimit(t *testing.T) {
	for name, c := range map[string]struct {
		groups string
		limits map[string]string
		want   int64
	}{
		"version 2":         {"0::/\n", map[string]string{"memory.max": "1000\n"}, 1000},
		"no limit":          {"0::/\n", map[string]string{"memory.max": "max\n"}, 0},
		"a parent is lower": {"0::/a/b\n", map[string]string{"a/b/memory.max": "2000\n", "a/memory.max": "1000\n"}, 1000},
		"version 1":         {"5:cpu:/pod\n4:memory:/pod\n", map[string]string{"memory/memory.limit_in_bytes": "1000\n"}, 1000},
		"version 1, none":   {"4:memory:/\n", map[string]string{"memory/memory.limit_in_bytes": "9223372036854771712\n"}, 0},
		"no cgroups":        {},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.groups)}}
		for file, text := range c.limits {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupLimit(root); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
