package geoip

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strings"

	"github.com/oschwald/geoip2-golang/v2"
	"github.com/oschwald/maxminddb-golang/v2"

	"weir/etl/enrich/geoip/internal/asntable"
)

// The database editions, which determine the fields of a record.
const (
	Country = "country"
	City    = "city"
	ASN     = "asn"
)

// maxDatabaseBytes limits the size of a file that is read into memory. DB-IP's largest
// free file is about an eighth of this size.
const maxDatabaseBytes = 1 << 30

const supportedFilesHint = "specify a City, Country or ASN .mmdb file from MaxMind or DB-IP"

// database is one .mmdb file, with two readers over the same bytes.
type database struct {
	edition string
	tree    *maxminddb.Reader // finds a record's offset without decoding it
	records *geoip2.Reader
}

// readDatabase reads the file at path into memory. It does not use mmap, because
// overwriting a mapped file with a newer version would crash the process.
func readDatabase(path string) (*database, error) {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxDatabaseBytes) {
		return nil, errors.New("not a regular file of at most 1 GiB; " + supportedFilesHint)
	}
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%w; check the path and its permissions, or run `weir geoip update`", pathErr.Err)
	}
	if err != nil {
		return nil, err
	}
	return openDatabase(data)
}

func openDatabase(data []byte) (*database, error) {
	if bytes.HasPrefix(data, []byte("\x1f\x8b\x08")) {
		return nil, errors.New("the file is gzip-compressed; decompress it and specify the .mmdb file")
	}
	tree, err := maxminddb.OpenBytes(data)
	if err != nil {
		return nil, errors.New("the file is truncated or not in the MaxMind DB format; " + supportedFilesHint)
	}
	d := &database{tree: tree}
	d.records, err = geoip2.OpenBytes(data)
	if err == nil {
		d.edition = detectEdition(d.records)
	}
	if d.edition == "" {
		return nil, fmt.Errorf("unsupported database type %q; %s", tree.Metadata.DatabaseType, supportedFilesHint)
	}
	return d, nil
}

// detectEdition returns the edition of r, or "" if it is unsupported. It probes the lookup
// methods, because geoip2 knows which database types support each one.
func detectEdition(r *geoip2.Reader) string {
	isSupported := func(_ any, err error) bool { return !errors.As(err, &geoip2.InvalidMethodError{}) }
	switch {
	case isSupported(r.ASN(netip.IPv4Unspecified())):
		return ASN
	case !isSupported(r.City(netip.IPv4Unspecified())):
		return ""
	case strings.Contains(r.Metadata().DatabaseType, "Country"):
		return Country
	}
	return City
}

// decode returns the location in the record of addr, or the zero value if the record is corrupt.
func (d *database) decode(addr netip.Addr) Location {
	if d.edition == ASN {
		r, err := d.records.ASN(addr)
		if err != nil || r.AutonomousSystemNumber == 0 {
			return Location{}
		}
		return Location{Network: asntable.FormatName(r.AutonomousSystemNumber, r.AutonomousSystemOrganization)}
	}
	r, err := d.records.City(addr)
	if err != nil || r.Country.ISOCode == "" || r.Country.ISOCode == "ZZ" { // ZZ means unknown
		return Location{}
	}
	location := Location{Country: r.Country.ISOCode, City: r.City.Names.English}
	if len(r.Subdivisions) > 0 {
		largest := r.Subdivisions[0]
		location.Region = largest.Names.English
		if location.Country == china {
			location.Region = normalizeProvinceName(location.Region, largest.ISOCode)
		}
	}
	return location
}
