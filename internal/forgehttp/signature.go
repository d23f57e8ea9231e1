package forgehttp

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/offshoot/offshoot/scm"
)

// VerifyHMAC checks in constant time that signature, with or without "sha256=" before it, is the hex HMAC-SHA256 of
// body. It returns scm.ErrSignature otherwise, and for an empty secret.
func VerifyHMAC(signature string, body []byte, secret string) error {
	got, err := hex.DecodeString(strings.TrimPrefix(signature, "sha256="))
	if err != nil || len(got) != sha256.Size || secret == "" {
		return scm.ErrSignature
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	if !hmac.Equal(got, mac.Sum(nil)) {
		return scm.ErrSignature
	}
	return nil
}

// HasOnlyFields reports whether body is a JSON object with no fields but these. An event's name is in a header, which
// is not signed, so this is how a deleted repository is told from another delivery that is replayed under that name.
func HasOnlyFields(body []byte, names ...string) bool {
	var fields map[string]json.RawMessage
	if Decode(body, &fields) != nil {
		return false
	}
	for _, name := range names {
		delete(fields, name)
	}
	return len(fields) == 0
}
