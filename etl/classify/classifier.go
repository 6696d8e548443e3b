// Package classify runs sessionize on columns of hits, and writes its results into the
// classified columns. It is the one stage that reports on files, queries of today's hits
// and the storage of finished days all use.
package classify

import (
	"context"
	"math/bits"
	"sync"

	"weir/etl/parquetwriter"
	"weir/etl/sessionize"
	"weir/internal/spill"
)

// Version identifies the rules. Results of another version are outdated.
const Version = sessionize.Version

// memoryBytes is how much of its input a Classifier keeps in memory. The rest is spilled.
const memoryBytes = 32 << 20

// Columns gives access to some hits by the names of their columns.
type Columns interface {
	RowCount() int
	ReadText(name string) parquetwriter.TextColumn
	ReadNumbers(name string) []int64
}

// Classifier classifies all hits of some days. Add the hits through Collectors, then call
// Classify, and then NewUpdate for each set of hits. It is safe for concurrent use.
type Classifier struct {
	// Spill is for any temporary data of the job.
	Spill *spill.Store

	sessionizer   *sessionize.Sessionizer
	result        *sessionize.Result
	suspectFilter visitorFilter

	mutex    sync.Mutex
	siteDays map[siteAndDay]sessionize.SiteDay
}

type siteAndDay struct {
	site string
	day  int64
}

// New returns a Classifier that spills into tempDirectory. The caller must close it.
func New(tempDirectory string) *Classifier {
	store := spill.NewStore(tempDirectory, memoryBytes)
	return &Classifier{Spill: store, sessionizer: sessionize.New(store), siteDays: map[siteAndDay]sessionize.SiteDay{}}
}

// Close deletes the spilled data.
func (c *Classifier) Close() error { return c.Spill.Close() }

// Classify judges the hits that were added.
func (c *Classifier) Classify(ctx context.Context) (err error) {
	c.result, err = c.sessionizer.Classify(ctx)
	if err != nil {
		return err
	}
	c.sessionizer, c.suspectFilter = nil, make(visitorFilter, 1<<bits.Len(uint(len(c.result.Suspects)/8)))
	for key := range c.result.Suspects {
		*c.suspectFilter.getWord(key.Visitor) |= 1 << (key.Visitor % 64)
	}
	return nil
}

// visitorFilter is a Bloom filter with one hash function. It avoids a map lookup for most hits.
// Its length is a power of two.
type visitorFilter []uint64

func (f visitorFilter) getWord(visitor uint64) *uint64 { return &f[visitor/64&uint64(len(f)-1)] }

func (f visitorFilter) mayContain(visitor uint64) bool {
	return *f.getWord(visitor)>>(visitor%64)&1 != 0
}

// GetLabels returns the labels of pageCount page requests, from the index that Collector.Flush returned.
func (c *Classifier) GetLabels(firstLabelIndex, pageCount int) []sessionize.Label {
	return c.result.Labels[firstLabelIndex:][:pageCount]
}

// siteDayReader finds the SiteDay of each row of some columns.
type siteDayReader struct {
	classifier *Classifier
	sites      parquetwriter.TextColumn
	days       []int64
	lastBySite []cachedSiteDay // by index into sites.Values
}

type cachedSiteDay struct {
	day   int64
	id    sessionize.SiteDay
	isSet bool
}

func (c *Classifier) newSiteDayReader(columns Columns) siteDayReader {
	sites := columns.ReadText("site")
	return siteDayReader{c, sites, columns.ReadNumbers("day"), make([]cachedSiteDay, len(sites.Values))}
}

func (r *siteDayReader) getSiteDay(row int) sessionize.SiteDay {
	cached := &r.lastBySite[r.sites.Indexes[row]]
	if !cached.isSet || cached.day != r.days[row] {
		*cached = cachedSiteDay{r.days[row], r.classifier.internSiteDay(siteAndDay{r.sites.Values[r.sites.Indexes[row]], r.days[row]}), true}
	}
	return cached.id
}

func (c *Classifier) internSiteDay(key siteAndDay) sessionize.SiteDay {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	id, isKnown := c.siteDays[key]
	if !isKnown {
		id = sessionize.SiteDay(len(c.siteDays))
		c.siteDays[key] = id
	}
	return id
}
