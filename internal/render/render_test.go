package render

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/offshoot/offshoot/internal/facts"
)

var awkward = []string{
	"", " ", "plain", "4651090", "12e4567", "e12", "E-1", "0x1f", "0o7", "010", "1_000", "1.30", ".5", ".inf", "NaN", "12:30:45", "2026-01-02",
	"y", "N", "Yes", "off", "TRUE", "null", "~", "=", "<<", "-", "- a", "---", "...", "?", "a:", "a: b", "a #b", "#", "&a", "*a", "!a", "|", ">", "%a", "@a",
	"{a}", "[a]", "'", `"`, `\`, "a\nb", "a\r\n", "\t", "\x00", "\x1b[2J", "\x7f", "\u0085", "\u009b", "\u00a0", "\u2028", "\u202e", "\ufeff", "\ufffe",
	"é", "🌱", "\U000e0041", "https://a.example.com:8443/b", strings.Repeat("long", 300), strings.Repeat("\x01", 300),
}

// Any text, as a key or a value at any place, reads back the same from each format and shows nothing invisible.
func FuzzValue(f *testing.F) {
	for _, text := range awkward {
		f.Add(text)
	}
	fromKubernetes := func(text []byte, into any) error { return kubeyaml.Unmarshal(text, into) }
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("JSON has no such text")
		}
		inner := map[string]any{text: text, text + "x": []any{}}
		want := map[string]any{text: inner, text + "list": []any{text, inner, []any{text, []any{}}, map[string]any{}, map[string]any{text: []any{text}}, true, nil}}
		for _, reader := range []struct {
			format Format
			read   func([]byte, any) error
		}{{JSON, json.Unmarshal}, {YAML, yaml.Unmarshal}, {YAML, fromKubernetes}} {
			shown, err := Value(reader.format, want)
			if err != nil {
				t.Fatal(err)
			}
			var got map[string]any
			if err := reader.read(shown, &got); err != nil {
				t.Fatalf("%v in:\n%.500s", err, shown)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s reads back otherwise:\n%s", reader.format, diff)
			}
			if strings.ContainsFunc(string(shown), func(r rune) bool { return r != '\n' && hidden(r) }) {
				t.Errorf("%s has an invisible character: %q", reader.format, shown)
			}
		}
	})
}

func TestValue_largeJSONIsEscapedButNotIndented(t *testing.T) {
	shown, err := Value(JSON, map[string]string{"a": strings.Repeat("x", maxIndented) + "\u009b"})
	if err != nil || !strings.HasPrefix(string(shown), `{"a":"x`) || !strings.HasSuffix(string(shown), `x\u009b"}`+"\n") {
		t.Errorf("got %.20q...%q, %v", shown, shown[len(shown)-20:], err)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"é 🌱 <a>": "é 🌱 <a>", "a\tb\r\n": `a\tb\r\n`, "\x1b[2J\u009b": `\x1b[2J\u009b`, "\u202e\u200b": `\u202e\u200b`, "a\xff\x9b": "a\ufffd",
	} {
		if got := Printable(text); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
}

func TestHealth(t *testing.T) {
	app := func(sync, health string) *facts.Application {
		return &facts.Application{Status: facts.AppStatus{Sync: sync, Health: health}}
	}
	for want, app := range map[string]*facts.Application{
		"": nil, "Healthy": app("Synced", "Healthy"), "OutOfSync": app("OutOfSync", "Healthy"), "Degraded": app("OutOfSync", "Degraded"),
		"Unknown": app("", ""), "Deleting": {Deleting: true, Status: app("Synced", "Healthy").Status},
	} {
		if got := Health(app); got != want {
			t.Errorf("%+v is %q, want %q", app, got, want)
		}
	}
}
