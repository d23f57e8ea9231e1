package naming

import (
	"slices"
	"strings"
	"testing"
)

var expansions = map[string]string{
	"":                    "",
	"plain":               "plain",
	"{a}":                 "A",
	"p-{a}{b_7}.com":      "p-AB_7.com",
	"{{ .Values.a }}-{a}": "{{ .Values.a }}-A",
	"{{a}}":               "{{a}}",
	`{"key":{a}}`:         `{"key":A}`,
	"{} { a } {a-b} {a":   "{} { a } {a-b} {a",
}

func TestPattern_expandsOnlyItsVariables(t *testing.T) {
	wantEach(t, func(text string) string { return ParsePattern(text).Expand(strings.ToUpper) }, expansions)
}

func TestPattern_valueThatLooksLikeAVariable_staysText(t *testing.T) {
	values := map[string]string{"a": "{b}", "b": "{a}"}
	if got := ParsePattern("{a}-{b}").Expand(func(name string) string { return values[name] }); got != "{b}-{a}" {
		t.Errorf("got %s", got)
	}
}

func TestPattern_parts(t *testing.T) {
	p := ParsePattern("text-{a}.{b}")
	if p.Prefix() != "text-" || !slices.Equal(p.Variables(), []string{"a", "b"}) || !p.Uses("c", "b") || p.Uses("c", "text-") {
		t.Errorf("%s has the prefix %q and the variables %q", p, p.Prefix(), p.Variables())
	}
	if err := p.CheckText("-."); err != nil {
		t.Error(err)
	}
	if err := p.CheckText("-"); err == nil || !strings.Contains(err.Error(), "'.'") {
		t.Errorf("got %v", err)
	}
	var unset Pattern
	if unset.Prefix() != "" || unset.Expand(strings.ToUpper) != "" || unset.Uses("a") {
		t.Error("the zero pattern is not empty")
	}
}

// FuzzParsePattern wants every character to be either text or part of one variable.
func FuzzParsePattern(f *testing.F) {
	for text := range expansions {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p := ParsePattern(text)
		var asked []string
		again := p.Expand(func(name string) string {
			asked = append(asked, name)
			return "{" + name + "}"
		})
		if again != text || !slices.Equal(asked, p.Variables()) || !strings.HasPrefix(text, p.Prefix()) {
			t.Errorf("it reads as %q, with the variables %q and %q", again, asked, p.Variables())
		}
		if slices.ContainsFunc(asked, func(name string) bool { return name == "" || strings.ContainsAny(name, "{} ") }) {
			t.Errorf("its variables are %q", asked)
		}
		if p.CheckText("") == nil && !dnsLabel.MatchString(p.Expand(func(string) string { return "x" })+"x") {
			t.Error("it passes the check, and gives no label")
		}
	})
}
