package sessionize

import (
	"context"
	"errors"
	"maps"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"weir/internal/spill"
)

// maxWorkers bounds memory on large machines, since each worker has evidence of its own.
const maxWorkers = 6

// Sessionizer collects requests in any order, and then classifies them. It is safe for
// concurrent use.
type Sessionizer struct {
	store *spill.Store

	mutex        sync.Mutex
	pageBatches  []partitionedBatch[PageRequest]
	otherBatches []partitionedBatch[Request]
	pageCount    int
	pathTexts    map[pathKey]string
}

// pathKey identifies a path. Path alone has too few bits for the paths of a large site.
type pathKey struct{ path, route uint32 }

// New returns a Sessionizer that keeps the requests in store.
func New(store *spill.Store) *Sessionizer {
	return &Sessionizer{store: store, pathTexts: map[pathKey]string{}}
}

// Batch accumulates requests for Add. It is reusable after that.
type Batch struct {
	Pages  []PageRequest
	Others []Request

	paths       []pathText
	pageSorter  sorter[PageRequest]
	otherSorter sorter[Request]
}

type pathText struct {
	pathKey
	text string
}

// AddPath records the path of target, by which page views with the same time are ordered.
// It must be called at least once for each distinct target of a PageRequest.
func (b *Batch) AddPath(target Target, path string) {
	b.paths = append(b.paths, pathText{pathKey{target.Path, target.Route}, path})
}

// Add takes the requests of b, and empties it. The labels of its pages are consecutive in
// Result.Labels, from firstLabelIndex.
func (s *Sessionizer) Add(b *Batch) (firstLabelIndex int, err error) {
	s.mutex.Lock()
	firstLabelIndex = s.pageCount
	s.pageCount += len(b.Pages)
	for _, path := range b.paths {
		if _, isKnown := s.pathTexts[path.pathKey]; !isKnown {
			s.pathTexts[path.pathKey] = strings.Clone(decodePath(path.text))
		}
	}
	s.mutex.Unlock()
	if firstLabelIndex+len(b.Pages) > math.MaxUint32 {
		return 0, errors.New("cannot classify more than 4,294,967,295 page requests at once: select fewer days")
	}
	for i := range b.Pages {
		b.Pages[i].labelIndex = uint32(firstLabelIndex + i)
	}
	pages, pagesErr := b.pageSorter.saveBatch(s.store, b.Pages)
	others, othersErr := b.otherSorter.saveBatch(s.store, b.Others)
	b.Pages, b.Others, b.paths = b.Pages[:0], b.Others[:0], b.paths[:0]

	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.pageBatches, s.otherBatches = append(s.pageBatches, pages), append(s.otherBatches, others)
	return firstLabelIndex, errors.Join(pagesErr, othersErr)
}

// VisitorKey identifies a visitor on one site and day.
type VisitorKey struct {
	Visitor uint64
	SiteDay SiteDay
}

// HostKey identifies a referrer's host, by its HashText, on one site and day.
type HostKey struct {
	Host    uint32
	SiteDay SiteDay
}

// Result is the classification of all requests of a Sessionizer.
type Result struct {
	Labels []Label
	// Suspects has the visitors that were judged to be automated, with the evidence.
	Suspects map[VisitorKey]Signals
	// OwnHosts has the hosts that turned out to belong to the site.
	OwnHosts map[HostKey]bool
}

// Classify makes two passes over the visitors: one gathers evidence about each site and
// its routes, and the other judges each visitor by it. No Add may run meanwhile.
func (s *Sessionizer) Classify(ctx context.Context) (*Result, error) {
	workers, sitesByWorker := make([]*worker, min(runtime.GOMAXPROCS(0), maxWorkers)), []evidence{}
	for i := range workers {
		workers[i], sitesByWorker = &worker{Sessionizer: s, suspects: map[VisitorKey]Signals{}}, append(sitesByWorker, evidence{})
	}
	var observed [partitionCount]observedPartition
	err := processPartitions(ctx, len(workers), func(workerIndex, partition int) (err error) {
		observed[partition], err = workers[workerIndex].observePartition(partition, sitesByWorker[workerIndex])
		return err
	})
	if err != nil {
		return nil, err
	}
	sites := sitesByWorker[0]
	for _, other := range sitesByWorker[1:] {
		sites.merge(other)
	}
	result := &Result{Labels: make([]Label, s.pageCount), Suspects: map[VisitorKey]Signals{}, OwnHosts: map[HostKey]bool{}}
	for siteDay, site := range sites {
		site.computeStatistics()
		for key, host := range site.hosts.iterate() {
			if host.isOwn {
				result.OwnHosts[HostKey{key, siteDay}] = true
			}
		}
	}
	err = processPartitions(ctx, len(workers), func(workerIndex, partition int) error {
		return workers[workerIndex].judgePartition(partition, observed[partition], sites, result.Labels)
	})
	for _, w := range workers {
		maps.Copy(result.Suspects, w.suspects)
	}
	return result, err
}

// processPartitions calls process once for each partition, on workerCount goroutines.
func processPartitions(ctx context.Context, workerCount int, process func(workerIndex, partition int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var startedCount atomic.Int32
	for workerIndex := range workerCount {
		group.Go(func() error {
			for ctx.Err() == nil {
				partition := int(startedCount.Add(1)) - 1
				if partition >= partitionCount {
					return nil
				}
				if err := process(workerIndex, partition); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
