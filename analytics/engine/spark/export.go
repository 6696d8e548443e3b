package spark

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"weir/internal/durable"
	"weir/internal/storage"
)

// Export has Spark write a staging directory next to url, and renames its single part file
// to url. The warehouse garbage-collects a staging directory that a crash leaves behind.
func (s *session) Export(ctx context.Context, query, url string) (rowCount int64, err error) {
	fsys, file, err := storage.Resolve(url, s.engine.hdfs)
	if err != nil {
		return 0, err
	}
	defer fsys.Close()
	stagingDir := path.Join(path.Dir(file), "_"+path.Base(file))
	defer func() { _ = fsys.RemoveAll(stagingDir) }()
	writePlan := newCommand("write_operation", message{
		"input":  message{"repartition": message{"input": newSQLRelation(query), "num_partitions": 1, "shuffle": false}},
		"source": "parquet", "path": fsys.URL(stagingDir), "mode": "SAVE_MODE_ERROR_IF_EXISTS",
		"options": message{"compression": "zstd", "mapreduce.fileoutputcommitter.marksuccessfuljobs": "false"},
	})
	if err := s.runWithViews(ctx, query, func() error { return s.executePlan(ctx, writePlan, nil) }); err != nil {
		return 0, err
	}
	partFiles, err := fsys.ReadDir(stagingDir)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("weir cannot find Spark's output directory %s: put the warehouse on HDFS, or on a file system that both share", fsys.URL(stagingDir))
	} else if err != nil {
		return 0, err
	}
	partFiles = slices.DeleteFunc(partFiles, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), "part-") })
	if len(partFiles) != 1 {
		return 0, fmt.Errorf("found %d part files in %s, expected 1", len(partFiles), fsys.URL(stagingDir))
	}
	if err := fsys.Rename(path.Join(stagingDir, partFiles[0].Name()), file); err != nil {
		return 0, fmt.Errorf("%w: run Spark and weir as the same user", err)
	}
	if _, local := fsys.(storage.Local); local {
		if err := os.Chmod(file, durable.FileMode); err != nil {
			return 0, err
		}
	}
	return countRows(fsys, file)
}

func countRows(fsys storage.FS, name string) (int64, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	content, err := parquet.OpenFile(file, file.Size(), parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", fsys.URL(name), err)
	}
	return content.NumRows(), nil
}
