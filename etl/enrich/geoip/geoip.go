// Package geoip geolocates IP addresses, with the embedded database or with a
// user's MaxMind or DB-IP files. Every lookup is local.
package geoip

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"weir/etl/enrich/geoip/internal/asntable"
)

//go:generate go run ./gen places.mmdb networks.bin LICENSE

// embeddedDatabase contains every country and the provinces of China. It is
// uncompressed, so that only the memory pages that lookups access are loaded.
//
//go:embed data/places.mmdb
var embeddedDatabase []byte

// embeddedNetworks contains the name of every autonomous system. It too is uncompressed.
//
//go:embed data/networks.bin
var embeddedNetworks asntable.Table

// Location is the geolocation of an address. Unknown fields are empty.
type Location struct {
	Country string // ISO 3166-1 code, such as "SE"
	Region  string // in English, like City
	City    string
	Network string // such as "AS29518 Bredband2 AB"
}

// DB is a set of databases. It is safe for concurrent use.
type DB struct {
	locations []*database // never empty; the most detailed first
	networks  []*database // if empty, embeddedNetworks applies
	// provinces is set if the user's files are all Country editions, so that the
	// map of China still has data.
	provinces *database
}

// Open reads the City, Country and ASN files at paths. A lookup queries City files
// before Country files, and otherwise follows the order of paths, until one contains the
// address. Without a City or Country file, locations come from the embedded database,
// and without an ASN file, networks do.
func Open(paths ...string) (*DB, error) {
	db := &DB{}
	for _, path := range paths {
		d, err := readDatabase(path)
		if err != nil {
			return nil, fmt.Errorf("GeoIP database %s: %w", path, err)
		}
		if d.edition == ASN {
			db.networks = append(db.networks, d)
		} else {
			db.locations = append(db.locations, d)
		}
	}
	slices.SortStableFunc(db.locations, func(a, b *database) int {
		return cmp.Compare(a.edition, b.edition) // "city" sorts before "country"
	})

	builtIn, err := openDatabase(embeddedDatabase)
	if err != nil {
		return nil, fmt.Errorf("embedded GeoIP database: %w", err)
	}
	if len(db.locations) == 0 {
		db.locations = []*database{builtIn}
	} else if db.locations[0].edition == Country {
		db.provinces = builtIn
	}
	return db, nil
}

// BuildTime returns the build time of the location database that is queried first.
func (db *DB) BuildTime() time.Time {
	return db.locations[0].tree.Metadata.BuildTime().UTC()
}

// Close releases the databases. No Locator of db may be in use.
func (db *DB) Close() error {
	var errs []error
	for _, d := range slices.Concat(db.locations, db.networks) {
		errs = append(errs, d.tree.Close())
		errs = append(errs, d.records.Close())
	}
	return errors.Join(errs...)
}
