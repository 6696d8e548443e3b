package npm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"testing"
	"testing/fstest"

	"weir/internal/testutil/must"
)

func TestExtractFilesReturnsRequestedFiles(t *testing.T) {
	var tarball bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(zipped)
	err := archive.AddFS(fstest.MapFS{
		"package/dist/a.js": {Data: []byte("requested")},
		"package/a.js":      {Data: []byte("not requested")},
	})
	must.Succeed(t, err)
	must.Succeed(t, archive.Close())
	must.Succeed(t, zipped.Close())

	files, err := extractFiles(bytes.NewReader(tarball.Bytes()), []string{"dist/a.js"})
	if err != nil || len(files) != 1 || string(files["dist/a.js"]) != "requested" {
		t.Errorf("got %q, %v, expected only dist/a.js", files, err)
	}
	_, err = extractFiles(bytes.NewReader(tarball.Bytes()), []string{"dist/a.js", "LICENSE"})
	must.FailWith(t, err, "LICENSE")
}
