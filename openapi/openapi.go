package openapi

import _ "embed"

//go:embed openapi.yaml
var document string

// Document returns the OpenAPI 3 document, as YAML.
func Document() []byte { return []byte(document) }
