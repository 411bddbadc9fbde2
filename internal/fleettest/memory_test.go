package fleettest_test

import (
	"testing"

	"github.com/cloudretry/cloudretry/internal/fleettest"
)

func TestMemoryKeepsTheContract(t *testing.T) { fleettest.Check(t, new(fleettest.Memory)) }
