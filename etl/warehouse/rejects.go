package warehouse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"

	"weir/internal/durable"
)

const (
	rejectsPerRead      = 4096
	rejectRowGroupBytes = 16 << 20
)

// Reject is a row of the table Rejects: an unparsed line, stored so that it can be
// retried with another log format.
type Reject struct {
	File   string `parquet:"file"`
	Line   int64  `parquet:"line"`
	Origin string `parquet:"origin"`
	Reason string `parquet:"reason"`
	Text   []byte `parquet:"text"`
}

// FilterAvailable returns files without the rejects that other hosts store.
func (s *FileStore) FilterAvailable(files []File) []File {
	return slices.DeleteFunc(slices.Clone(files), func(file File) bool {
		if !s.isShared || file.Table != Rejects {
			return false
		}
		_, err := os.Stat(s.LocalPath(file))
		return errors.Is(err, fs.ErrNotExist)
	})
}

// MergeRejects writes the rows of sources to the new file merged. It uses no SQL engine,
// since raw lines must not leave this host.
func (s *FileStore) MergeRejects(ctx context.Context, sources []File, merged File) (rowCount int64, err error) {
	file, err := durable.OpenFile(s.StagingPath(merged), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	// Page bounds would put two copies of a line of any length into the footer.
	writer := parquet.NewGenericWriter[Reject](file, parquet.Compression(&parquet.Zstd), parquet.SkipPageBounds("text"), parquet.DataPageStatistics(false))
	bufferedBytes := 0
	writeRejects := func(rejects []Reject) error {
		rowCount += int64(len(rejects))
		for _, reject := range rejects {
			bufferedBytes += len(reject.File) + len(reject.Reason) + len(reject.Text)
		}
		_, err := writer.Write(rejects)
		if err != nil || bufferedBytes < rejectRowGroupBytes {
			return err
		}
		bufferedBytes = 0
		return writer.Flush()
	}
	for _, source := range sources {
		if err := s.ReadRejects(ctx, source, writeRejects); err != nil {
			return 0, err
		}
	}
	return rowCount, writer.Close()
}

// ReadRejects passes the rows of file to consume, in slices that consume may retain.
func (s *FileStore) ReadRejects(ctx context.Context, file File, consume func([]Reject) error) error {
	return s.ReadParquet(ctx, file, func(content *parquet.File) error {
		reader := parquet.NewGenericReader[Reject](content)
		defer reader.Close()
		for remainingRows := content.NumRows(); remainingRows > 0; {
			rejects := make([]Reject, min(remainingRows, rejectsPerRead))
			rowCount, err := reader.Read(rejects)
			if err != nil && (rowCount == 0 || !errors.Is(err, io.EOF)) {
				return fmt.Errorf("%s: %w", s.LocalPath(file), err)
			}
			if err := consume(rejects[:rowCount]); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			remainingRows -= int64(rowCount)
		}
		return nil
	})
}
