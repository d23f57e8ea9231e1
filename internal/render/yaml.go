package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxImplicitKey is below the 1,024 characters after which YAML needs a key to be marked as one.
const maxImplicitKey = 1000

var (
	// Readers of YAML 1.1 and 1.2 disagree on what is a number, a date or a boolean, and a commit such as 12e4567 is
	// a float to some. So only what starts with a letter goes without quotes.
	plainPattern   = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9_./@=:-]*[A-Za-z0-9])?$`)
	keywordPattern = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null|inf|nan|e-?[0-9]+)$`)
)

// toYAML turns a JSON object into block YAML with the same order of keys. It builds no tree: answers can be large.
func toYAML(text []byte) ([]byte, error) {
	w := yamlWriter{in: json.NewDecoder(bytes.NewReader(text))}
	w.in.UseNumber()
	w.out.Grow(len(text))
	if err := w.value(0, ""); err != nil {
		return nil, fmt.Errorf("write YAML: %w", err)
	}
	return w.out.Bytes(), nil
}

type yamlWriter struct {
	in  *json.Decoder
	out bytes.Buffer
}

// value writes the next value after lead, the "key:" or "-" that the line already ends with.
func (w *yamlWriter) value(depth int, lead string) error {
	token, err := w.in.Token()
	if err != nil {
		return err
	}
	if lead != "" && (token != json.Delim('{') && token != json.Delim('[') || !w.in.More()) || lead == "-" {
		w.out.WriteByte(' ')
	}
	switch token := token.(type) {
	case json.Delim:
		return w.collection(token == '{', depth, lead == ":")
	case string:
		w.out.WriteString(yamlString(token))
	case nil:
		w.out.WriteString("null")
	default:
		fmt.Fprint(&w.out, token)
	}
	return w.out.WriteByte('\n')
}

// collection writes a map or list whose opening has been read. Its first item goes on the present line unless below.
func (w *yamlWriter) collection(isMap bool, depth int, below bool) error {
	switch {
	case !w.in.More() && isMap:
		w.out.WriteString("{}\n")
	case !w.in.More():
		w.out.WriteString("[]\n")
	case below:
		w.out.WriteByte('\n')
	}
	for ; w.in.More(); below = true {
		if below {
			w.out.WriteString(strings.Repeat("  ", depth))
		}
		lead := "-"
		if isMap {
			key, err := w.in.Token()
			if err != nil {
				return err
			}
			text := yamlString(fmt.Sprint(key))
			if len(text) > maxImplicitKey {
				text = "? " + text + "\n" + strings.Repeat("  ", depth)
			}
			w.out.WriteString(text)
			lead = ":"
		}
		w.out.WriteString(lead)
		if err := w.value(depth+1, lead); err != nil {
			return err
		}
	}
	_, err := w.in.Token()
	return err
}

func yamlString(text string) string {
	if plainPattern.MatchString(text) && !keywordPattern.MatchString(text) {
		return text
	}
	// Each escape that Go writes for valid UTF-8 means the same in YAML.
	return strconv.Quote(text)
}
