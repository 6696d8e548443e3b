package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"weir/cmd/internal/accesslog"

	"golang.org/x/sys/unix"
)

var formatByExtension = map[string]string{".txt": "text", ".html": "html", ".htm": "html", ".json": "json", ".csv": "csv"}

type outputOptions struct {
	Path   string `name:"output" short:"o" placeholder:"PATH" help:"Write to this file, in the format that its extension names."`
	Format string `name:"format" placeholder:"FORMAT" help:"text (the default), json, csv, or for a report html."`
}

// resolveFormat returns the output's format, which is one of allowedFormats. It also checks
// that the output is writable, so that a command fails before any slow work.
func (o *outputOptions) resolveFormat(allowedFormats ...string) (string, error) {
	if o.Path == "-" {
		o.Path = ""
	}
	format := strings.ToLower(o.Format)
	if format == "" && o.Path == "" {
		format = "text"
	} else if format == "" {
		format = formatByExtension[strings.ToLower(filepath.Ext(o.Path))]
	}
	if !slices.Contains(allowedFormats, format) {
		if o.Format == "" {
			return "", fmt.Errorf("cannot infer the format from the name %s: add --format with one of %s", o.Path, strings.Join(allowedFormats, ", "))
		}
		return "", fmt.Errorf("--format %s: use one of %s", o.Format, strings.Join(allowedFormats, ", "))
	}
	if o.Path == "" {
		return format, nil
	}
	return format, checkWritableFile(o.Path)
}

// checkWritableFile returns an error unless the file at path can be created or overwritten.
func checkWritableFile(path string) error {
	directory := filepath.Dir(path)
	if info, err := os.Stat(directory); err != nil || !info.IsDir() {
		return fmt.Errorf("cannot write %s: there is no directory %s; create it first", path, directory)
	}
	modifiedPath := directory
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a directory: name a file in it", path)
	} else if err == nil {
		modifiedPath = path
	}
	if err := unix.Access(modifiedPath, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write %s: %w: choose another path", path, err)
	}
	return nil
}

// excludeFromInputs removes the output file from inputs if it is an earlier HTML report. It
// returns an error if the output is any other input, which may be a log.
func (o *outputOptions) excludeFromInputs(inputs []accesslog.Input) ([]accesslog.Input, error) {
	outputInfo, outputErr := os.Stat(o.Path)
	for i, input := range inputs {
		if info, err := os.Stat(input.Path); outputErr != nil || err != nil || !os.SameFile(outputInfo, info) {
			continue
		}
		if formatByExtension[filepath.Ext(input.Path)] != "html" {
			return nil, fmt.Errorf("%s is being read, and the output would overwrite it: choose another name", input.Path)
		}
		return slices.Delete(inputs, i, i+1), nil
	}
	return inputs, nil
}

// write sends the output of render to Path, or to standard output. An existing file is
// overwritten only if render succeeds.
func (o *outputOptions) write(render func(io.Writer) error) error {
	if o.Path == "" {
		return render(os.Stdout)
	}
	var content bytes.Buffer
	if err := render(&content); err != nil {
		return err
	}
	return os.WriteFile(o.Path, content.Bytes(), 0o666)
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
