package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte("a: &a {b: [1.30, ~]}\nc: {<<: *a}\n"))
	f.Add([]byte(`{"rules": "[{\"ttl\": \"7d\"}]", "limit": 5}`))
	f.Add([]byte("\xff\xfea\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := Parse(data)
		if err == nil {
			again, againErr := Parse(n.JSON())
			if againErr != nil || !bytes.Equal(again.JSON(), n.JSON()) {
				t.Fatalf("the canonical form %s does not read back: %v", n.JSON(), againErr)
			}
			err = Decode(n, new(query))
		}
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Fatalf("the error %v is no *Error", err)
		}
	})
}

// stringified turns the scalars of a value from encoding/json into strings.
func stringified(v any) any {
	switch v := v.(type) {
	case nil:
	case []any:
		for i := range v {
			v[i] = stringified(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = stringified(v[key])
		}
	default:
		return fmt.Sprint(v)
	}
	return v
}

func FuzzParseJSON(f *testing.F) {
	f.Add([]byte(` {"a\\": [1e6, true, null, {}, []], "b\"": "\ud83d\ude00\/"} `))
	f.Add([]byte(`-0.10`))
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := ParseJSON(data)
		if err != nil || !json.Valid(data) {
			return
		}
		var want, got any
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := errors.Join(decoder.Decode(&want), json.Unmarshal(n.JSON(), &got)); err != nil {
			t.Fatal(err)
		}
		if want = stringified(want); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, and encoding/json gives %v", got, want)
		}
	})
}

func FuzzParseDuration(f *testing.F) {
	f.Add("1d12h")
	f.Add("0.5d1.5ms")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if err != nil {
			return
		}
		if again, err := ParseDuration(d.String()); d < 0 || err != nil || again != d {
			t.Fatalf("%q gives %d, which reads back as %d, %v", text, d, again, err)
		}
	})
}
