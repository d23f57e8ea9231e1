//go:build e2e

package e2e

import (
	"testing"

	"github.com/offshoot/offshoot/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
