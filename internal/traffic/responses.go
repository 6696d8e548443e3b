package traffic

import "net/http"

// A response holds the fields of a hit that the server determines.
type response struct {
	status         int
	bytes          int64
	durationMillis int
}

// sampleAppResponse returns the application's response for r, which is sometimes slow or an error.
func (v *visit) sampleAppResponse(r resource) response {
	if v.incident.affectsPath(r.path, v.now) && v.sampleBool(0.85) {
		return pickUniform(v.rng, gatewayFailures)
	}
	millis := sampleLogNormal(v.rng, r.medianMillis, 0.6)
	switch n := v.rng.IntN(10_000); {
	case n < 12:
		return response{http.StatusInternalServerError, 579, int(millis)}
	case n < 16:
		return pickUniform(v.rng, gatewayFailures)
	case n < 70:
		return response{statusClientClosed, 0, int(millis * 20)}
	case n < 270:
		millis *= 12
	}
	return response{http.StatusOK, r.bytes + v.rng.Int64N(r.bytes/16), int(millis)}
}

// statusClientClosed is nginx's status for a client that disconnected before the response.
const statusClientClosed = 499

var gatewayFailures = newWeightedTable([]weightedValue[response]{
	{6, response{http.StatusBadGateway, 157, 3}},
	{2, response{http.StatusServiceUnavailable, 197, 1}},
	{2, response{http.StatusGatewayTimeout, 167, 30_001}},
})

func (v *visit) sampleFileResponse(r resource) response {
	return response{http.StatusOK, r.bytes, int(sampleLogNormal(v.rng, r.medianMillis, 0.9))}
}

func (v *visit) sampleNotFoundResponse() response {
	return response{http.StatusNotFound, 153, v.rng.IntN(3)}
}
