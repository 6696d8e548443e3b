// Package logformat parses one line of an access log into a Record.
package logformat

// Record holds the fields of one logged request. Its byte slices are unescaped,
// are empty where the line has "-", may contain invalid UTF-8, and remain valid
// until the next call of Parse or until the line is modified.
type Record struct {
	// Time is in Unix milliseconds. With WallClock, it is the local time
	// interpreted as UTC.
	Time int64
	// Offset is in seconds east of UTC, as logged.
	Offset int32
	// HasOffset is false for $msec and for wall-clock times.
	HasOffset bool
	// WallClock is set if the logged time has no time zone.
	WallClock bool

	Host      []byte
	Peer      []byte // as logged, with any port or zone
	Forwarded []byte // the list as logged
	Method    []byte
	Target    []byte // with its query, and percent-encoded as a client sends it
	Protocol  []byte
	Referrer  []byte
	Agent     []byte

	FetchDest   []byte // the request's Sec-Fetch-Dest header
	Purpose     []byte // the request's Sec-Purpose or Purpose header
	ContentType []byte // the response's Content-Type header, with its parameters

	// HasMethod and HasAgent are set if the line has the field, even an empty one.
	HasMethod, HasAgent bool

	Status int
	Bytes  int64
	// RequestMillis and UpstreamMillis are -1 when not logged. The times of
	// several upstreams are summed.
	RequestMillis, UpstreamMillis int32
}
