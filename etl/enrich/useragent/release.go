package useragent

import (
	"strconv"
	"strings"
)

// release is a browser's major version, and the year in which it appeared.
type release struct {
	version int
	year    float64
}

// releaseHistories has some releases of each browser, by the token that precedes its version.
// Browsers that are built on Chrome have its token too.
var releaseHistories = []struct {
	token    string
	releases []release
}{
	{"Chrome/", []release{{1, 2008.9}, {10, 2011.2}, {30, 2013.8}, {50, 2016.3}, {70, 2018.8}, {94, 2021.7}, {120, 2023.9}, {141, 2025.7}}},
	{"Firefox/", []release{{1, 2004.9}, {4, 2011.2}, {20, 2013.3}, {40, 2015.6}, {60, 2018.4}, {72, 2020}, {100, 2022.3}, {128, 2024.5}, {144, 2025.8}}},
	{"Version/", []release{{3, 2007.5}, {7, 2013.8}, {18, 2024.7}}}, // Safari
	{"MSIE ", []release{{4, 1997.7}, {6, 2001.7}, {7, 2006.8}, {8, 2009.2}, {9, 2011.2}, {11, 2013.8}}},
}

// EstimateReleaseYear returns approximately when the browser version in agent appeared, as a
// year with a fraction. It returns 0 for an unknown browser, or a version that is too new to date.
func EstimateReleaseYear(agent string) float64 {
	for _, history := range releaseHistories {
		_, after, isPresent := strings.Cut(agent, history.token)
		isPresent = isPresent && (history.token != "Version/" || strings.Contains(after, "Safari/")) // Apps have versions of their own.
		majorVersion, _, _ := strings.Cut(after, ".")
		version, err := strconv.Atoi(majorVersion)
		if !isPresent || err != nil {
			continue
		}
		for i, next := range history.releases[1:] {
			if previous := history.releases[i]; version <= next.version {
				return previous.year + (next.year-previous.year)*float64(version-previous.version)/float64(next.version-previous.version)
			}
		}
		return 0
	}
	if strings.HasPrefix(agent, "Mozilla/4.") || agent == "Mozilla/5.0" {
		return 2001 // Every later browser says Mozilla/5.0, and adds its platform.
	}
	return 0
}
