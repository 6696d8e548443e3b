package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/importer"
	"weir/cmd/internal/progress"
	"weir/cmd/internal/store"
	"weir/etl"
	"weir/ingest/codec/archive"
	"weir/internal/storage"
)

// interruptTimeout is how long an import may take to return after a signal. A read from an
// idle pipe or terminal cannot be interrupted, so it is abandoned.
const interruptTimeout = time.Second

// inputSet is the input of weir import or weir report.
type inputSet struct {
	catalog  *accesslog.Catalog
	files    []accesslog.Input
	archives []importer.ArchiveFile
	force    bool
}

// findInputs finds the files that args name, or with no args those in --nginx-conf.
// With neither it returns nil.
func findInputs(ctx context.Context, args []string, options cli.LogOptions, hadoop cli.HadoopOptions) (*inputSet, error) {
	conf, args, err := options.Nginx.DiscoverConf(ctx, args, false)
	if err != nil || conf == nil && len(args) == 0 {
		return nil, err
	}
	catalog, err := options.NewCatalog(conf)
	if err != nil {
		return nil, err
	}
	inputs := &inputSet{catalog: catalog}
	if len(args) > 0 {
		return inputs, inputs.addArguments(args, hadoop.ToStorageOptions())
	}
	paths, err := accesslog.ListConfiguredPaths(conf)
	if err != nil {
		return nil, err
	}
	inputs.files, err = accesslog.FindInputsWithRotations(paths)
	if err == nil && len(inputs.files) == 0 {
		err = fmt.Errorf("none of the logs in %s exists yet: check that it is the file nginx runs with", conf.Path)
	}
	return inputs, err
}

func (s *inputSet) addArguments(args []string, access storage.Options) (err error) {
	for _, arg := range args {
		if storage.IsURL(arg) {
			err = s.addArchive(arg, access)
		} else {
			err = s.addLocalPath(arg)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addLocalPath adds the files at path. One with a sidecar is read as an archive file, which
// preserves the identity of its lines.
func (s *inputSet) addLocalPath(path string) error {
	files, err := accesslog.FindInputs([]string{path})
	if err != nil {
		return err
	}
	for _, f := range files {
		if _, err := os.Stat(archive.GetSidecarPath(f.Path)); err == nil {
			s.archives = append(s.archives, importer.ArchiveFile{FS: storage.Local{}, Path: f.Path, Size: f.Size, HasSidecar: true})
		} else {
			s.files = append(s.files, f)
		}
	}
	return nil
}

func (s *inputSet) addArchive(url string, access storage.Options) error {
	fsys, path, err := storage.Resolve(url, access)
	if err != nil {
		return err
	}
	files, inUseCount, err := archive.List(fsys, path)
	if err != nil {
		return err
	}
	if inUseCount > 0 {
		fmt.Fprintf(os.Stderr, "weir: %s: skipped %s still in use; name one to read its current content\n", url, english.Plural(inUseCount, "file", ""))
	} else if len(files) == 0 {
		return fmt.Errorf("%s has no files in it: check the path", url)
	}
	for _, file := range files {
		s.archives = append(s.archives, importer.ArchiveFile{FS: fsys, File: file})
	}
	return nil
}

// importInto imports the inputs with a progress bar, and prints samples of the rejected lines.
func (s *inputSet) importInto(ctx context.Context, hitStore *store.Store, etlConfig etl.Config) (etl.Result, error) {
	progressBar := progress.New("Reading", true)
	defer progressBar.Clear()
	config := importer.Config{
		Store: hitStore, Catalog: s.catalog, ETL: etlConfig, Files: s.files, Archives: s.archives, Force: s.force,
		Notify: progressBar.PrintMessage, SetProgress: progressBar.Set,
	}
	var result etl.Result
	importErrors := make(chan error, 2)
	go func() {
		var err error
		result, err = importer.Run(ctx, config)
		importErrors <- err
	}()
	cancelTimeout := context.AfterFunc(ctx, func() { time.AfterFunc(interruptTimeout, func() { importErrors <- ctx.Err() }) })
	defer cancelTimeout()
	err := <-importErrors
	if err != nil {
		return etl.Result{}, err
	}
	printRejectionSamples(progressBar, result)
	return result, nil
}

func printRejectionSamples(progressBar *progress.Progress, result etl.Result) {
	for _, sample := range result.Samples {
		progressBar.PrintMessage("rejected %s (%s): %s", sample.SourceLocation, sample.Reason, sample.Text)
	}
}
