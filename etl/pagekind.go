package etl

import (
	"weir/etl/enrich/hitkind"
	"weir/etl/logformat"
)

// The IDs of the values of the column kind_source. Nothing overrides the kind of a page that has one.
const (
	kindFromTarget int32 = iota
	kindFromHeaders
	kindFromRules
)

var kindSourceNames = []string{kindFromTarget: "", kindFromHeaders: "headers", kindFromRules: "rules"}

// bufferKind fills the columns of row that show the purpose of hit, whose target is described by target.
func (t *transformer) bufferKind(row int, hit *logformat.Record, target targetEntry) {
	dicts, r := t.dictionaries, t.rows
	kind, source := target.kind, kindFromTarget
	var fetchDest, purpose, contentType int32 // ID 0 is the empty text.
	if len(hit.FetchDest)+len(hit.Purpose)+len(hit.ContentType) > 0 {
		fetchDest = dicts.lastFetchDest.getID(hit.FetchDest, dicts.internHeader)
		purpose = dicts.lastPurpose.getID(hit.Purpose, dicts.internHeader)
		contentType = dicts.lastContentType.getID(hit.ContentType, dicts.internHeader)
		texts := dicts.headers.values
		var isConfirmedPage bool
		kind, isConfirmedPage = hitkind.ClassifyByHeaders(kind, hitkind.Headers{FetchDest: texts[fetchDest], Purpose: texts[purpose], ContentType: texts[contentType]})
		if isConfirmedPage {
			source = kindFromHeaders
		}
	}
	if target.isKindFromRules {
		kind, source = target.kind, kindFromRules
	}
	if kind == hitkind.Page && !isPageResponse(hit) {
		kind = hitkind.Other
	}
	r.kind[row], r.kindSource[row] = int32(kind), source
	if r.hasHeaders = r.hasHeaders || fetchDest|purpose|contentType != 0; r.hasHeaders {
		r.fetchDest[row], r.purpose[row], r.contentType[row] = fetchDest, purpose, contentType
	}
}

// isPageResponse reports whether the method and the status of record can deliver a page.
func isPageResponse(record *logformat.Record) bool {
	return (record.Status == 200 || record.Status == 304) && (!record.HasMethod || string(record.Method) == "GET")
}
