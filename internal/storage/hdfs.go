package storage

import (
	"io/fs"

	"weir/internal/storage/hdfs"
)

// hdfsFS adapts hdfs.Client, whose Open and Create return concrete types, to FS.
type hdfsFS struct{ *hdfs.Client }

func (h hdfsFS) Open(path string) (File, error) {
	reader, err := h.Client.Open(path)
	if err != nil {
		return nil, err
	}
	return reader, nil
}

func (h hdfsFS) Create(path string) (Writer, error) {
	writer, err := h.Client.Create(path)
	if err != nil {
		return nil, err
	}
	return writer, nil
}

// CountEntries returns the number of entries in directory, if the listing of its parent
// included that number. Only HDFS listings do.
func CountEntries(directory fs.DirEntry) (count int, known bool) { return hdfs.CountEntries(directory) }

// GetHadoopUserName returns the user name that this process sends to a Hadoop server without Kerberos.
func GetHadoopUserName() string { return hdfs.GetUserName() }
