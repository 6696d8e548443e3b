//go:build !cluster

package warehouse

import "testing"

func runOnHDFS(*testing.T, func(*testing.T, testLocation)) {}
