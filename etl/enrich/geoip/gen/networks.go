package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"weir/etl/enrich/geoip/internal/asntable"
	"weir/internal/npm"
)

func generateNetworks() ([]byte, error) {
	files, err := npm.Read(asnPackage, "asn-ipv4.csv", "asn-ipv6.csv")
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(bytes.NewReader(slices.Concat(files["asn-ipv4.csv"], files["asn-ipv6.csv"])))
	reader.FieldsPerRecord = 4
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	ranges := make([]asntable.Range, len(rows))
	for i, row := range rows {
		ranges[i], err = parseRange(row)
		if err != nil {
			return nil, fmt.Errorf("row %q: %w", row, err)
		}
	}
	table, err := asntable.Build(ranges)
	return []byte(table), err
}

// parseRange parses a row of first address, last address, AS number and organization.
func parseRange(row []string) (asntable.Range, error) {
	first, firstErr := netip.ParseAddr(row[0])
	last, lastErr := netip.ParseAddr(row[1])
	number, numberErr := strconv.ParseUint(row[2], 10, 32)
	name := asntable.FormatName(uint(number), row[3])
	return asntable.Range{First: first, Last: last, Name: name}, errors.Join(firstErr, lastErr, numberErr)
}
