package server

import (
	"fmt"
	"time"

	"golang.org/x/sync/singleflight"

	"weir/cmd/internal/jobs"
	"weir/etl/warehouse"
	"weir/internal/health"
)

// snapshotTimeout keeps an unresponsive namenode from blocking status requests.
const snapshotTimeout = 3 * time.Second

// storeMonitor reports the status of a warehouse and its jobs.
type storeMonitor struct {
	warehouse     *warehouse.Warehouse
	jobRunner     *jobs.Runner
	snapshotCalls singleflight.Group
}

// getStatus returns collectorStatuses, followed by the status of the jobs. While the
// warehouse fails, the line counts are those of the last successful snapshot.
func (m *storeMonitor) getStatus(collectorStatuses []health.ComponentStatus) health.Status {
	var err error
	select {
	case result := <-m.snapshotCalls.DoChan("", func() (any, error) { return m.warehouse.Snapshot() }):
		err = result.Err
	case <-time.After(snapshotTimeout):
		err = fmt.Errorf("the warehouse has not answered for %s: check its namenode or its disk", snapshotTimeout)
	}
	jobsStatus := m.jobRunner.Status()
	if err != nil {
		jobsStatus.ErrorMessage = err.Error()
	}
	lines := m.warehouse.LastSnapshot().Lines
	status := health.Status{
		Components: append(collectorStatuses, jobsStatus),
		Counted:    lines.Counted, Excluded: lines.Excluded.Total(), Rejected: lines.Rejected.Total(),
	}
	if lines.NewestMillis > 0 {
		status.NewestHit = time.UnixMilli(lines.NewestMillis).UTC()
	}
	return status
}
