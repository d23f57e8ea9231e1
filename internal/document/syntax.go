package document

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxSearched bounds the input in which faultyLine looks, as it parses that a dozen times.
const maxSearched = 64 << 10

var (
	yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	noBreakSpace    = []byte("\u00a0")
)

// syntaxError gives an error of the YAML library its line, and the usual remedy.
func syntaxError(err error, data []byte) error {
	text, line := err.Error(), 0
	if m := yamlErrorPrefix.FindStringSubmatch(text); m != nil {
		text = text[len(m[0]):]
		line, _ = strconv.Atoi(m[1])
	}
	if strings.HasPrefix(text, "exceeded max depth") {
		return tooDeep(line)
	}
	if len(data) <= maxSearched {
		line = faultyLine(err, data)
	}
	switch {
	case strings.HasPrefix(text, "unknown anchor"):
		text = "an alias has no anchor (quote a value that starts with *)"
	case bytes.HasPrefix(data, []byte("```")):
		text = "remove the Markdown fence around it"
	case bytes.Contains(data, noBreakSpace):
		text += fmt.Sprintf(" (line %d has a no-break space, as text from a web page may)", lineAt(data, bytes.Index(data, noBreakSpace)))
	case strings.Contains(text, "cannot start any token"):
		text += " (indent with spaces, not tabs, and quote a value that starts with @, % or `)"
	case strings.Contains(text, "did not find expected key"), strings.Contains(text, "did not find expected ','"):
		text += " (check the indentation and brackets, and quote values that hold { or [)"
	}
	return errorAt(line, "not valid YAML: %s", text)
}

// faultyLine returns the first line with which the input fails as the whole does. The library often names the line
// before the enclosing map's first, which may be far from the mistake.
func faultyLine(whole error, data []byte) int {
	lines := bytes.SplitAfter(data, []byte("\n"))
	return 1 + sort.Search(len(lines)-1, func(last int) bool {
		decoder := yaml.NewDecoder(bytes.NewReader(bytes.Join(lines[:last+1], nil)))
		for {
			if err := decoder.Decode(new(yaml.Node)); err != nil {
				return err.Error() == whole.Error()
			}
		}
	})
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
