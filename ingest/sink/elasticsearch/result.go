package elasticsearch

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// result is the server's status for a request, or for one of its documents.
type result struct {
	Status int
	Error  *serverError
}

type serverError struct {
	Type, Reason string
	CausedBy     *serverError `json:"caused_by"`
	Header       struct {
		// Processor is set if an ingest pipeline failed on the document.
		Processor any `json:"processor_type"`
	}
}

func (r result) String() string {
	parts := []string{fmt.Sprint("status ", r.Status)}
	for f := r.Error; f != nil && f.Type != ""; f = f.CausedBy {
		parts = append(parts, f.Type, strings.Join(strings.Fields(f.Reason), " "))
	}
	return fmt.Sprintf("%.600s", strings.Join(parts, ": "))
}

// isStored is also true for a document that an earlier attempt created.
func (r result) isStored() bool {
	return r.Status/100 == 2 || r.Status == http.StatusConflict && r.Error != nil && r.Error.Type == "version_conflict_engine_exception"
}

func (r result) isBusy() bool {
	// A full disk also returns 429, but is not transient.
	return r.Status == http.StatusTooManyRequests && (r.Error == nil || r.Error.Type != "cluster_block_exception")
}

// Status 400 is also returned for index or cluster states that an operator can fix. These
// lists identify such errors by type or by the prefix of the reason. The remainder of a reason
// may quote the document.
var (
	retryableErrorTypes = []string{
		"index_closed_exception", "validation_exception", "cluster_block_exception", "index_create_block_exception",
		"invalid_index_name_exception", "index_not_found_exception", "resource_already_exists_exception", "security_exception",
	}
	retryableReasonPrefixes = []string{
		"no write index is defined", "pipeline with id", "Validation Failed", "Failed to parse mapping", "failed to parse mapping",
		"index request targeting data stream", "[_id] must be omitted",
	}
)

// isPermanentFailure reports whether the document itself caused the error, so that no retry
// can succeed.
func (r result) isPermanentFailure() bool {
	switch {
	case r.Error == nil:
		return false
	case r.Status == http.StatusRequestEntityTooLarge:
		return true
	case r.Status == http.StatusInternalServerError:
		return r.Error.Header.Processor != nil || r.Error.Type == "fail_processor_exception"
	}
	return r.Status == http.StatusBadRequest && !slices.Contains(retryableErrorTypes, r.Error.Type) &&
		!slices.ContainsFunc(retryableReasonPrefixes, func(prefix string) bool { return strings.HasPrefix(r.Error.Reason, prefix) })
}
