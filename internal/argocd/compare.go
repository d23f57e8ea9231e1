package argocd

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
)

// target is the part of a spec that status.sync.comparedTo repeats.
type target struct {
	Source            json.RawMessage   `json:"source"`
	Sources           []json.RawMessage `json:"sources"`
	IgnoreDifferences json.RawMessage   `json:"ignoreDifferences"`
	Destination       struct {
		Server    string `json:"server"`
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"destination"`
}

// matches says whether compared is Argo CD's copy of this spec.
func (t target) matches(compared target) bool {
	// A spec has a server or a name. Some versions of Argo CD add the other to their copy.
	want, got := t.Destination, compared.Destination
	if want.Namespace != got.Namespace || want.Server != "" && want.Server != got.Server || want.Name != "" && want.Name != got.Name {
		return false
	}
	return sameJSON(t.IgnoreDifferences, compared.IgnoreDifferences) &&
		slices.EqualFunc(t.Sources, compared.Sources, sameJSON) &&
		(len(t.Sources) > 0 || sameJSON(t.Source, compared.Source))
}

// sameJSON ignores what Argo CD loses when it copies a spec through its Go types and writes it by a merge patch.
func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	var x, y any
	_, _ = json.Unmarshal(a, &x), json.Unmarshal(b, &y) // each is valid or absent
	return reflect.DeepEqual(pruned(x, false), pruned(y, false))
}

// pruned drops empty fields, and returns nil if nothing is left. Inside Helm's values only a null is dropped: there
// false, 0 and "" mean something.
func pruned(value any, inValues bool) any {
	empty := value == nil || value == "" || value == false || value == 0.0
	switch v := value.(type) {
	case map[string]any:
		for key, inner := range v {
			values, _ := inner.(map[string]any)
			if v[key] = pruned(inner, inValues || key == "valuesObject" && len(values) > 0); v[key] == nil {
				delete(v, key)
			}
		}
		empty = len(v) == 0
	case []any:
		for i, inner := range v {
			v[i] = pruned(inner, inValues)
		}
		empty = len(v) == 0
	}
	if empty && !inValues {
		return nil
	}
	return value
}
