package useragent

import (
	"math"
	"testing"
)

func TestEstimateReleaseYear(t *testing.T) {
	for agent, expectedYear := range map[string]float64{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/109.0.0.0 Safari/537.36":                  2023.0,
		"Mozilla/5.0 (Linux; Android 14; wv) AppleWebKit/537.36 (KHTML, like Gecko) Version/4.0 Chrome/130.0.6723.58 Mobile Safari/537.36": 2024.8,
		"Mozilla/5.0 (X11; Linux x86_64; rv:115.0) Gecko/20100101 Firefox/115.0":                                                           2023.5,
		"Mozilla/5.0 (iPhone; CPU iPhone OS 13_2_3 like Mac OS X) AppleWebKit/605.1.15 Version/13.0.3 Mobile/15E148 Safari/604.1":          2019.7,
		"Mozilla/4.0 (compatible; MSIE 7.0; Windows NT 6.0)":                                                                               2006.8,
		"Mozilla/5.0": 2001,
		"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/999.0.0.0 Safari/537.36": 0,
		"Mozilla/5.0 (X11) Chrome/x": 0,
		"ShopApp/5.2":                0,
	} {
		if year := EstimateReleaseYear(agent); math.Abs(year-expectedYear) > 0.25 {
			t.Errorf("%s: got %.1f, expected %.1f", agent, year, expectedYear)
		}
	}
}
