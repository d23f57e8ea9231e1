package store

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/offshoot/offshoot/internal/kube"
	"github.com/offshoot/offshoot/internal/kube/kubetest"
)

func TestKubernetes_takeoverAtEveryStepFencesTheOldWriter(t *testing.T) {
	atEveryStep(t, kubePlace, func(t *testing.T, p place, arm func(func(bool, func() error) error) *segmented) {
		var want state
		var successor *segmented
		old := arm(func(first bool, do func() error) error {
			if first {
				successor = newSegmented(p, tiny, nil)
				loaded, err := load(successor)
				must(t, err)
				want = fill(t, successor, loaded, 7, 8)
			}
			return do()
		})
		told := 0
		old.onFenced = func() { told++ }
		for _, batch := range script() {
			deposed := successor != nil
			if err := settle(old, batch); (deposed || err != nil) && !errors.Is(err, ErrFenced) {
				t.Fatalf("Apply of the old writer: %v", err)
			}
		}
		if successor == nil {
			return
		}
		if err := settle(old, nil); !errors.Is(err, ErrFenced) || told != 1 {
			t.Errorf("last Apply: %v, after %d calls of OnFenced", err, told)
		}
		wantStored(t, p, want)
		must(t, settle(successor, nil))
		wantNoOrphans(t, successor, p)
	})
}

func TestKubernetes_writerWithStaleLoadIsFenced(t *testing.T) {
	p := kubePlace(t)
	first, late := open(t, p), open(t, p)
	want := fill(t, first, nil, 8, 10)
	if err := settle(late, nil); !errors.Is(err, ErrFenced) {
		t.Errorf("Apply: %v", err)
	}
	wantStored(t, p, want)
}

func TestKubernetes_compactionDuringLoadIsNotDamage(t *testing.T) {
	p := kubePlace(t)
	writer := open(t, p)
	fill(t, writer, nil, 9, 10)
	_, err := load(newSegmented(hooked{p, func(op string, do func() error) error {
		if op == "read" {
			fill(t, writer, nil, 10, 40)
		}
		return do()
	}}, tiny, nil))
	if err == nil || errors.Is(err, ErrDamaged) {
		t.Errorf("Load: %v", err)
	}
}

func TestKubernetes_newMetadataOnTheHeadFencesNobody(t *testing.T) {
	p := kubePlace(t)
	want := fill(t, open(t, p), nil, 11, 5)
	s := open(t, p)
	p.put("", s.stored)
	wantStored(t, p, fill(t, s, want, 12, 5))
}

func TestKubernetes_leavesOtherConfigMapsAlone(t *testing.T) {
	server := kubetest.New()
	others := map[string]string{}
	for name, labels := range map[string]string{
		"offshoot-config":                   `{}`,
		"offshoot-state-0123456789abcdef-0": `{}`,
		"offshoot-state-backup":             `{"offshoot/state":"offshoot-state"}`,
		"0123456789abcdef-0":                `{"offshoot/state":"offshoot-state"}`,
	} {
		server.Put("configmaps", fmt.Sprintf(`{"metadata":{"namespace":"offshoot","name":%q,"labels":%s}}`, name, labels))
		others[name] = server.Get("configmaps", "offshoot", name)
	}
	// Only what Permissions lists is allowed.
	server.Deny(func(p kube.Permission) bool {
		return !slices.ContainsFunc(Permissions("offshoot"), func(q kube.Permission) bool {
			return q.Collection == p.Collection && q.Verb == p.Verb && (q.Object == "" || q.Object == p.Object)
		})
	})
	client, err := kube.New(server.Config())
	must(t, err)
	m := &configMaps{client, kube.ConfigMaps.In("offshoot")}
	s := open(t, m)
	wantStored(t, m, fill(t, s, nil, 13, 40))
	wantNoOrphans(t, s, m)
	for name, before := range others {
		if server.Get("configmaps", "offshoot", name) != before {
			t.Errorf("%s was changed", name)
		}
	}

	server.Put("configmaps", `{"metadata":{"namespace":"offshoot","name":"offshoot-state"},"data":{"whose":"not ours"}}`)
	_, loadErr := load(newSegmented(m, tiny, nil))
	for _, err := range []error{loadErr, settle(s, nil), settle(s, nil)} {
		if err == nil || !strings.Contains(err.Error(), "is not Offshoot's") {
			t.Errorf("with a stranger under the head's name: %v", err)
		}
	}
}

func TestKubernetes_listsFromEtcdWhenTheCacheLags(t *testing.T) {
	client, err := kube.New(kubetest.New().Hooked(func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
		if r.URL.Query().Has("resourceVersion") {
			return kubetest.Refuse(http.StatusGatewayTimeout, "Too large resource version"), nil
		}
		return serve(), nil
	}))
	must(t, err)
	m := &configMaps{client, kube.ConfigMaps.In("offshoot")}
	wantStored(t, m, fill(t, open(t, m), nil, 14, 10))
}
