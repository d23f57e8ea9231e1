package document

import (
	"encoding/binary"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"
)

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func mustParse(t *testing.T, text string) *Node {
	t.Helper()
	n, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestParse_spellingsGiveOneResult(t *testing.T) {
	const (
		plain    = "flag: true\nversion: 1.30\ncodes:\n  - 010\n  - 12e4567\ntitle: é😀\n"
		jsonText = "{\n\t\"title\": \"\\u00e9\\ud83d\\ude00\", \"flag\": true, \"version\": 1.30,\r\n\"codes\": [\"010\", 12e4567]}"
		want     = `{"codes":["010","12e4567"],"flag":"true","title":"é😀","version":"1.30"}`
	)
	for name, text := range map[string]string{
		"plain":            plain,
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"BOM":              "\uFEFF" + plain,
		"UTF-16LE":         inUTF16(plain, binary.LittleEndian),
		"UTF-16BE":         inUTF16(plain, binary.BigEndian),
		"no final newline": strings.TrimSpace(plain),
		"markers":          "# head\n---\n" + plain + "---\n",
		"comments":         strings.ReplaceAll(plain, "\n", " # note\n"),
		"merge keys":       "<<: [&a {flag: true, title: x}, {flag: false, version: 1.30}, *a]\ncodes: [010, 12e4567]\ntitle: é😀",
		"JSON":             jsonText,
		"JSON with BOM":    "\uFEFF" + jsonText,
	} {
		t.Run(name, func(t *testing.T) {
			if got := string(mustParse(t, text).JSON()); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestParse_refuses(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for name, c := range map[string]struct{ text, want string }{
		"alias bomb":            {bomb, "aliases expand"},
		"long text bomb":        {"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 100) + "]", "aliases expand"},
		"alias cycle":           {"a: &a [*a]", "levels deep"},
		"merge cycle":           {"a: &a {<<: *a}", "levels deep"},
		"deep JSON":             {strings.Repeat("[", 9000) + strings.Repeat("]", 9000), "levels deep"},
		"deep flow":             {strings.Repeat("[", 20000), "levels deep"},
		"deep block":            {strings.Repeat("- ", 10000) + "x", "levels deep"},
		"duplicate":             {"a: 1\nb: 2\na: 3", `line 3: the key "a" is given twice`},
		"duplicate JSON":        {"{\"a\": 1,\n\"a\": 2}", `line 2: the key "a" is given twice`},
		"two documents":         {"a: 1\n---\nb: 2", "line 3: a second document"},
		"selector as tag":       {"a: 1\nclusters: !edge", "line 2: YAML tags are not supported; quote"},
		"unquoted braces":       {"a: {{ .b }}", "quote a value"},
		"unquoted pattern":      {"a: {branch}.example.com", "quote values"},
		"unquoted star":         {"a: *word", "quote a value that starts with *"},
		"tab":                   {"a:\n\tb: 1", "line 2: not valid YAML"},
		"no-break space":        {"a:\u00a0x\nb: 1", "line 1 has a no-break space"},
		"Markdown fence":        {"```yaml\na: 1\n```", "line 1: not valid YAML: remove the Markdown fence"},
		"mistake late in a map": {"a: 1\nb:\n  - c: 1\n    d: 2\n    e: {x}.y\nf: 3", "line 5: not valid YAML"},
		"bad indentation":       {"a:\n  b: 1\n c: 2\nd: 3\n", "line 3: not valid YAML"},
		"first line":            {"a: b: c\nd: 1", "line 1: not valid YAML"},
		"Latin-1":               {"a: 1\nb: caf\xe9", "line 2: the text is not UTF-8"},
		"cut UTF-16":            {"\xff\xfea", "cut short"},
		"merge of text":         {"<<: x", "merges maps"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := Parse([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestParse_emptyIsNull(t *testing.T) {
	for _, text := range []string{"", "\n", "# note", "---\n", "null", "\uFEFF"} {
		if n := mustParse(t, text); n == nil || n.Kind != Null {
			t.Errorf("%q gives %+v", text, n)
		}
	}
}

func TestParseJSON_refusesAllElse(t *testing.T) {
	for _, text := range []string{"", "a: 1", `{"a": 1} x`, `{"a": `} {
		if _, err := ParseJSON([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), "not valid JSON") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestNode_WithoutLeavesTheOriginal(t *testing.T) {
	n := FromValues(url.Values{"b": {"1", "2"}, "a": {"x"}, "c": {""}})
	got := string(n.Without("a").JSON()) + string(n.JSON())
	if want := `{"b":["1","2"],"c":""}{"a":"x","b":["1","2"],"c":""}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if missing := n.Get("d").Get("e").Without("f"); !missing.IsNull() || missing.Value() != "" {
		t.Errorf("a missing key gives %+v", missing)
	}
}
