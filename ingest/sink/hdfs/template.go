package hdfs

import (
	"errors"
	"strings"

	"weir/ingest/codec/escape"
	"weir/internal/storage"
)

// PathTemplate is a compiled template for the directory and the file name prefix of an event.
type PathTemplate struct{ compiled *escape.Template }

// ParsePathTemplate compiles directory and filePrefix, which may contain escapes.
// directory is an hdfs:// or file:// URL, or a path on fs.defaultFS. options gives the
// time zone and the rounding.
func ParsePathTemplate(directory, filePrefix string, options escape.Options) (PathTemplate, error) {
	options.Path = true
	compiled, err := escape.Compile(directory+"/"+filePrefix, options)
	if err != nil {
		return PathTemplate{}, err
	}
	switch rootDir := compiled.Dir(); {
	case strings.HasSuffix(rootDir, "://"):
		return PathTemplate{}, errors.New("the name of the file system cannot contain escapes")
	case storage.IsURL(rootDir) && !strings.HasPrefix(strings.ToLower(rootDir), "hdfs:"):
		// An hdfs: URL is resolved by New, since that reads configuration files.
		if _, _, err := storage.Resolve(rootDir, storage.Options{}); err != nil {
			return PathTemplate{}, err
		}
	}
	return PathTemplate{compiled}, nil
}
