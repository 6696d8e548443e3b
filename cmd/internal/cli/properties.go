package cli

import (
	"weir/ingest"
	"weir/ingest/flume"
)

// ReadProperties reads the Java properties file that an option names. An empty path gives no properties.
func ReadProperties(path string) (ingest.Properties, error) {
	if path == "" {
		return nil, nil
	}
	return flume.ReadProperties(path)
}
