package traffic

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

// scanners have generated addresses, so that the data identifies no real scanner.
var (
	scanners = newWeightedTable([]weightedValue[Hit]{
		{2, Hit{Client: generateScannerAddress(1), Agent: "Mozilla/5.0 zgrab/0.x"}},
		{1, Hit{Client: generateScannerAddress(2), Agent: "Fuzz Faster U Fool v2.1.0"}},
	})
	probedDirectories = []string{"", "/admin", "/api", "/backup", "/old", "/wordpress", "/test", "/app", "/public", "/dev", "/v1", "/cms"}
	probedFiles       = []string{
		"/.env", "/wp-login.php", "/.git/config", "/xmlrpc.php", "/phpinfo.php", "/config.php", "/actuator/health", "/.aws/credentials",
		"/phpmyadmin/index.php", "/server-status", "/db.sql", "/cgi-bin/luci", "/shell.php", "/.DS_Store", "/console", "/web.config",
	}
)

// generateScannerAddress draws an address from a country's network, so that it can be geolocated.
func generateScannerAddress(seed uint64) string {
	rng := rand.New(rand.NewPCG(seed, seed))
	return pickAddressInNetwork(rng, pickUniform(rng, countries).v4[0])
}

// computeScanRequestCount scales with Config.Hits, so that no single scan dominates an hour of a small log.
func (v *visit) computeScanRequestCount() int { return min(10+v.cfg.Hits/2000, 600) }

// computeScanProbability gives the scanners that name themselves about 1.3% of the hits.
func (v *visit) computeScanProbability() float64 { return 0.115 / float64(v.computeScanRequestCount()) }

func (v *visit) planScannerVisit() {
	scanner := pickUniform(v.rng, scanners)
	v.assignNamedBot(scanner.Client, scanner.Agent)
	v.planProbes(v.computeScanRequestCount())
}

func (v *visit) planProbes(count int) {
	for range count {
		file, r := pickZipf(v.rng, probedFiles), v.sampleNotFoundResponse()
		if file[1] == '.' {
			r.status = http.StatusForbidden
		}
		v.planGet(Probe, pickZipf(v.rng, probedDirectories)+file, "", r)
		v.advanceClock(100 * time.Millisecond)
	}
}

// planUniqueProbes plans a visit in Config.Scanner mode. Half of its user agents identify
// a bot and half imitate a browser. A fifth of its requests succeed.
func (v *visit) planUniqueProbes() {
	v.hitTemplate.Client = pickWorldAddress(v.rng)
	for range 1 + v.rng.IntN(20) {
		id := fmt.Sprintf("%06x%x", v.rng.Uint32N(1<<24), v.plannedHitCount)
		if v.sampleBool(0.5) {
			v.assignNamedBot(v.hitTemplate.Client, "Mozilla/5.0 (compatible; Probe"+id+"Bot/1.0; +https://scanner.example.net/about)")
		} else {
			v.hitTemplate.ClientType, v.hitTemplate.Bot = Scanner, false
			v.hitTemplate.Agent = windowsPrefix + "Chrome/134.0.0.0 Safari/537.36 r" + id
		}
		r := v.sampleNotFoundResponse()
		if v.sampleBool(0.2) {
			r = response{http.StatusOK, 12_000, 30}
		}
		v.planGet(Probe, pickUniform(v.rng, probedDirectories)+"/"+id+pickUniform(v.rng, probedFiles), "", r)
		v.advanceClock(100 * time.Millisecond)
	}
}
