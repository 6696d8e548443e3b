package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"syscall"

	hdfsrpc "github.com/colinmarc/hdfs/v2"
)

// ErrDatanode means that a datanode failed during a write. A retry may be assigned
// other datanodes.
var ErrDatanode = errors.New("a datanode failed")

// errErasureCoded replaces hdfsrpc.ErrErasureCoded, to add a hint.
var errErasureCoded = errors.New("weir cannot use erasure-coded files: choose a replicated directory (hdfs ec -setPolicy -replicate)")

// remoteError is a Java exception that a namenode returned.
type remoteError interface {
	error
	hdfsrpc.Error
}

// loginError is a failure to get a Kerberos ticket. It wraps no cause, so that a
// missing keytab does not match fs.ErrNotExist like a missing file on HDFS.
type loginError string

func (e loginError) Error() string { return string(e) }

// isDefinitive reports whether err is a definite rejection of the request, as opposed
// to a transport failure or a failover, after which another connection may succeed.
func isDefinitive(err error) bool {
	if errors.As(err, new(*net.OpError)) || isUndelivered(err) {
		return false
	}
	rejections := []error{
		fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, fs.ErrClosed,
		syscall.ENOTEMPTY, syscall.ENOTDIR, hdfsrpc.ErrErasureCoded, errErasureCoded,
	}
	return slices.ContainsFunc(rejections, func(rejection error) bool { return errors.Is(err, rejection) }) ||
		errors.As(err, new(remoteError)) || errors.As(err, new(loginError))
}

// isUndelivered reports whether no active namenode received the request. The library
// has no error type for that.
func isUndelivered(err error) bool {
	return strings.Contains(err.Error(), "no available namenodes") || isRemoteException(err, ".StandbyException")
}

// isRetryLater reports whether the namenode asked the client to retry later.
func isRetryLater(err error) bool {
	return isRemoteException(err, ".SafeModeException") || isRemoteException(err, ".RetriableException")
}

// isRemoteException reports whether err is a Java exception whose class name ends in classSuffix.
func isRemoteException(err error, classSuffix string) bool {
	remoteErr, ok := errors.AsType[remoteError](err)
	return ok && strings.HasSuffix(remoteErr.Exception(), classSuffix)
}

// wrapError returns err as an fs.PathError with the URL of path. It reduces a Java
// exception to the first line of its message, without the stack trace.
func (c *Client) wrapError(op, path string, err error) error {
	if isUndelivered(err) && errors.Is(err, fs.ErrNotExist) {
		err = errors.New(err.Error()) // the cause is a missing local file, not a missing path on HDFS
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	remoteErr, isRemote := errors.AsType[remoteError](err)
	switch {
	case hdfsrpc.IsErrWritePipelineFailed(err), isRemoteException(err, ".NotReplicatedYetException"):
		err = fmt.Errorf("%w: %s", ErrDatanode, err.Error())
	case errors.Is(err, fs.ErrPermission) && !c.useKerberos:
		err = fmt.Errorf("%w for the user %s: grant that user access to the directory, or set HADOOP_USER_NAME", err, c.rpcOptions.User)
	case errors.Is(err, hdfsrpc.ErrErasureCoded):
		err = errErasureCoded
	case isRemoteException(err, ".FileNotFoundException"):
		err = fs.ErrNotExist
	case isRemote:
		message, _, _ := strings.Cut(remoteErr.Message(), "\n")
		err = errors.New(message)
	}
	return &fs.PathError{Op: op, Path: c.URL(path), Err: err}
}
