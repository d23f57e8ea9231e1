package forgehttp

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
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
