package traffic

import (
	"math"
	"math/rand/v2"
)

// A weightedValue is a value and its relative probability.
type weightedValue[T any] struct {
	weight int
	value  T
}

// A weightedTable repeats each value as many times as its weight, for use with pickUniform.
type weightedTable[T any] []T

func newWeightedTable[T any](options []weightedValue[T]) weightedTable[T] {
	var c weightedTable[T]
	for _, o := range options {
		for range o.weight {
			c = append(c, o.value)
		}
	}
	return c
}

func pickUniform[T any](rng *rand.Rand, values []T) T { return values[rng.IntN(len(values))] }

// sampleZipf returns a rank below rankCount, where rank k has a probability roughly
// proportional to 1/(k+1). Unlike rand.Zipf it needs no state for each rankCount.
func sampleZipf(rng *rand.Rand, rankCount int) int {
	return min(int(math.Exp(rng.Float64()*math.Log(float64(rankCount+1))))-1, rankCount-1)
}

func pickZipf[T any](rng *rand.Rand, values []T) T { return values[sampleZipf(rng, len(values))] }

// sampleLogNormal returns a log-normal value with the given median. sigma is the
// standard deviation of its logarithm.
func sampleLogNormal(rng *rand.Rand, median, sigma float64) float64 {
	return median * math.Exp(sigma*rng.NormFloat64())
}
