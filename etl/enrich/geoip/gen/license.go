package main

import (
	"bytes"
	"fmt"

	"weir/internal/npm"
)

// licenseHeader gives the attribution, license link and notice of changes that CC BY 4.0 requires.
const licenseHeader = `IP Geolocation by DB-IP (https://db-ip.com). Network data by RouteViews (https://www.routeviews.org),
the NRO (https://www.nro.net) and DB-IP, merged by https://github.com/sapics/ip-location-db.
All of it is licensed under CC BY 4.0: https://creativecommons.org/licenses/by/4.0/

Weir converts the data to other formats, keeps only countries and Chinese provinces of the
locations, and normalizes spaces and unprintable characters in network names.
`

func generateLicense() ([]byte, error) {
	output := []byte(licenseHeader)
	for _, source := range []struct {
		spec      string
		fileNames []string
	}{
		{countryPackage, []string{"DBIP-LICENSE"}},
		{asnPackage, []string{"ROUTEVIEWS-LICENSE", "NRO_LICENSE", "DBIP-LICENSE", "MODIFICATIONS"}},
	} {
		files, err := npm.Read(source.spec, source.fileNames...)
		if err != nil {
			return nil, err
		}
		for _, name := range source.fileNames {
			output = fmt.Appendf(output, "\n---- %s: %s ----\n\n%s\n", source.spec, name, bytes.TrimSpace(files[name]))
		}
	}
	return output, nil
}
