package main

import (
	"testing"

	"weir/cmd/internal/clitest"
)

func TestOptionsMatchGoldenFile(t *testing.T) { clitest.CompareOptions(t, newProgram()) }
