package escape

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // a container may have no zone files
)

var customZonePattern = regexp.MustCompile(`^GMT([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?$`)

// javaZoneAliases maps Java's three-letter zone IDs to IANA names.
var javaZoneAliases = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
	"ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
	"CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
	"EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", //nolint:misspell // Java's name
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan",
	"NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
	"PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
}

// LoadZone returns the time zone for any ID that Java accepts. "" is the local zone.
func LoadZone(name string) (*time.Location, error) {
	if m := customZonePattern.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[1] + m[2])
		minutes, _ := strconv.Atoi(m[1] + cmp.Or(m[3], "0"))
		return time.FixedZone(name, (hours*60+minutes)*60), nil
	}
	zone, err := time.LoadLocation(cmp.Or(javaZoneAliases[name], name, "Local"))
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone; use a name such as Asia/Shanghai, UTC or GMT+8", name)
	}
	return zone, nil
}
