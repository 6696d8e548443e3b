package warehouse

import (
	"time"

	"weir/internal/position"
)

// The tables that store lines. Every other table is derived from Hits.
const (
	Hits = "hits"
	// Rejects stores raw lines, so its files are in their writer's data directory, and
	// never in the warehouse directory.
	Rejects = "rejects"
)

// Keys of Change.Metadata.
const (
	// RetentionStartKey has the first date that retention has not deleted. An earlier day
	// has only the hits that arrived after its deletion.
	RetentionStartKey = "kept-from"
	// backupIDKey distinguishes a backup from its source.
	backupIDKey = "copy"
)

// Day is a date, as days since 1970-01-01.
type Day int32

// TruncateToDay returns the date of a wall-clock time that is represented in UTC.
func TruncateToDay(wallClock time.Time) Day {
	return Day(wallClock.Truncate(24*time.Hour).Unix() / 86400)
}

// Time returns the start of the day, as a wall-clock time that is represented in UTC.
func (d Day) Time() time.Time { return time.Unix(int64(d)*86400, 0).UTC() }

func (d Day) String() string { return d.Time().Format(time.DateOnly) }

// File is a Parquet file with rows of one table and one day.
type File struct {
	Path  string `json:"path"` // relative to the warehouse directory
	Table string `json:"table"`
	Day   Day    `json:"day"`
	Rows  int64  `json:"rows"`
	// Format is the schema format of a file of Hits. Read it through SchemaFormat.
	Format int `json:"format,omitempty"`
	// Fingerprint identifies the inputs of a derived file, which is valid while they are
	// unchanged. For a file of Hits it identifies those of its classified columns.
	Fingerprint string `json:"basis,omitempty"`
}

// SchemaFormat returns the format whose columns a file of Hits has. A file with no
// recorded format has format 1.
func (f File) SchemaFormat() int { return max(f.Format, 1) }

// IsDerived reports whether the file can be recomputed from the hits.
func (f File) IsDerived() bool { return f.Table != Hits && f.Table != Rejects && !f.IsPreAggregation() }

// SumRows returns the total number of rows in files.
func SumRows(files []File) (rowCount int64) {
	for _, f := range files {
		rowCount += f.Rows
	}
	return rowCount
}

// Change is the content of one commit.
type Change struct {
	// VisitorKey is the key of the hash of client and agent. The first commit sets it.
	VisitorKey []byte `json:"visitor_key,omitempty"`
	// Generation counts rebuilds. A change that adds files conflicts with any other
	// generation. A change with IsRebuild starts the next generation: it replaces every
	// file of Hits, drops the derived files, and may change the zone.
	Generation int  `json:"generation,omitempty"`
	IsRebuild  bool `json:"rebuilds,omitempty"`
	// Zone is set with the first hit.
	Zone *Zone `json:"zone,omitempty"`
	// Files are added. A derived file replaces the one of the same table and day.
	Files        []File   `json:"files,omitempty"`
	RemovedPaths []string `json:"remove,omitempty"`
	// Fingerprints sets File.Fingerprint of files that stay, by path.
	Fingerprints map[string]string `json:"fingerprints,omitempty"`
	// CommittedRanges are the byte ranges whose lines are in Files or counted in Lines.
	CommittedRanges map[position.Stream]position.Ranges `json:"held,omitempty"`
	Lines           LineCounts                          `json:"lines,omitzero"`
	// RetriedLineCounts are subtracted from the rejected lines, by reason, before Lines is added.
	RetriedLineCounts map[string]int64 `json:"unrejected,omitempty"`
	// Metadata sets entries of the jobs' state. ExpectedMetadata gives values that entries
	// must have before the commit, so that only one of several writers acts.
	Metadata         map[string]string `json:"notes,omitempty"`
	ExpectedMetadata map[string]string `json:"-"`
}
