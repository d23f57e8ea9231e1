package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/offshoot/offshoot/internal/engine"
)

// askedQuery is a query that an ApplicationSet has asked.
type askedQuery struct {
	Set       string          `json:"appset"`
	LastAsked string          `json:"lastAsked"`
	Rows      int             `json:"rows"`
	Error     string          `json:"error"`
	Query     json.RawMessage `json:"query"`
}

func (p Part) asked() askedQuery {
	asked := askedQuery{Set: p.Set, LastAsked: Timestamp(p.Asked), Query: p.Query.JSON()}
	if p.Answer != nil {
		asked.Rows = p.Answer.Count
	} else {
		asked.Error = p.Err.Error()
	}
	return asked
}

// Example is a request worth trying.
type Example struct {
	Shows string `json:"shows"`
	Path  string `json:"path"`
}

// Index shows what the ApplicationSets have asked, and examples.
func Index(format Format, queries []engine.Asked, examples []Example) ([]byte, error) {
	if format == Table {
		return indexTables(queries, examples), nil
	}
	index := struct {
		Queries  []askedQuery `json:"queries"`
		Examples []Example    `json:"examples"`
	}{[]askedQuery{}, examples}
	for _, q := range queries {
		index.Queries = append(index.Queries, askedQuery{q.Set, Timestamp(q.At), q.Rows, q.Error, q.Query.JSON()})
	}
	return Value(format, index)
}

func indexTables(queries []engine.Asked, examples []Example) []byte {
	var out bytes.Buffer
	sets := newTable("APPSET", "GENERATOR", "SOURCE", "ROWS", "LAST ASKED", "ERROR")
	for _, q := range queries {
		sets.add(q.Set, q.Query.Generator(), q.Source, strconv.Itoa(q.Rows), cmp.Or(Timestamp(q.At), "never"), q.Error)
	}
	if sets.write(&out); len(queries) == 0 {
		paragraph(&out, "No ApplicationSet has asked yet.")
	}
	tries := newTable("TRY", "TO SEE")
	for _, e := range examples {
		tries.add(e.Path, e.Shows)
	}
	tries.write(&out)
	return out.Bytes()
}
