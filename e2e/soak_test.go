//go:build servers

package e2e

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// TestSoak kills weir SOAK_KILLS times while it rotates and collects the log of a
// busy nginx. Half of the kills occur during startup and recovery, or soon after.
func TestSoak(t *testing.T) {
	t.Parallel()
	killCount := 10
	if value := os.Getenv("SOAK_KILLS"); value != "" {
		var err error
		killCount, err = strconv.Atoi(value)
		must.Succeed(t, err)
	}
	fixture := newNginxFixture(t, makeSharedTempDir(t), "")
	stopLoad := fixture.startLoad(time.Millisecond)
	random := rand.New(rand.NewPCG(uint64(killCount), 0))
	for range killCount {
		maxDelayMillis := []int{400, 2500}[random.IntN(2)]
		fixture.startAndKill(time.Duration(random.IntN(maxDelayMillis))*time.Millisecond, fixture.getRotationArgs()...)
	}
	rotations := len(globFiles(fixture.getSpoolDir() + "/*"))
	weirProcess := fixture.startWeir(fixture.getRotationArgs()...)
	fixture.waitForSpoolFiles(weirProcess, rotations+1)
	stopLoad()
	fixture.assertAllRequestsStored(weirProcess)
	t.Logf("%d requests and %d rotations through %d kills", fixture.sentCount.Load(), rotations, killCount)
}
