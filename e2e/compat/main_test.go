package compat

import (
	"testing"

	"bulkhead/fixtures/world"
)

func TestMain(m *testing.M) { world.Main(m) }
