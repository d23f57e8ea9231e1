package facts

import "testing"

// FuzzSubject wants an ID to give back its subject, whatever text a branch or a cluster is named with.
func FuzzSubject(f *testing.F) {
	f.Add("7", "feature/x", "")
	f.Add("a/b", "100% +~", "https://dev/")
	f.Add("", "\xff/", "/")
	f.Fuzz(func(t *testing.T, repo, name, cluster string) {
		for _, variant := range []string{"", "0a1b"} {
			want := Subject{Kind: OfBranch, Forge: "f00d", Repo: repo, Name: name, Cluster: cluster, Variant: variant}
			if got, ok := ParseSubject(want.ID()); !ok || got != want {
				t.Fatalf("%s is read as %+v, %t", want.ID(), got, ok)
			}
			plain := want
			plain.Variant = ""
			if got, had := WithoutVariant(want.ID()); got != plain.ID() || had != (variant != "") {
				t.Fatalf("%s without its variant is %s, %t", want.ID(), got, had)
			}
		}
	})
}

// FuzzParseSubject takes the annotation of an Application, which anyone may have written.
func FuzzParseSubject(f *testing.F) {
	for _, id := range []string{"", "branch/f/7/main", "pr/f/7/1/dev/v", "env/f/7", "addon/f/7/a/b/c/d", "branch/f/%zz/a", "cluster/dev"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		s, ok := ParseSubject(id)
		if ok && s.Kind != OfBranch && s.Kind != OfPull && s.Kind != OfFixed && s.Kind != OfAddon {
			t.Fatalf("%q is read as %+v", id, s)
		}
	})
}
