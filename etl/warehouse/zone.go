package warehouse

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // small container images have no zone files
)

// Zone is the time zone that assigns hits to days and hours.
type Zone struct {
	// Name is an IANA name or a fixed offset such as UTC+08:00. If it is empty, each
	// line's logged offset is used, and Offset for a line that has none.
	Name   string `json:"name,omitempty"`
	Offset int32  `json:"offset,omitempty"`
}

var fixedOffsetPattern = regexp.MustCompile(`^(?i:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?$`)

// ParseZone parses an IANA name, a fixed offset, "UTC" or "local".
func ParseZone(name string) (Zone, error) {
	name = strings.TrimSpace(name)
	switch strings.ToLower(name) {
	case "utc", "z":
		return Zone{Name: "UTC"}, nil
	case "local":
		return getSystemZone(), nil
	}
	location, err := loadLocation(name)
	if err != nil {
		return Zone{}, fmt.Errorf("unknown time zone %q: use a name such as Europe/Berlin or Asia/Shanghai, UTC, or an offset such as +08:00", name)
	}
	return Zone{Name: strings.TrimSuffix(location.String(), "+00:00")}, nil
}

// ChooseDefaultZone returns the system zone, unless the offset of a log's first hit
// differs from the system zone's at hitTime. It then returns the logged offset.
func ChooseDefaultZone(hitTime time.Time, offset int32, hasOffset bool) Zone {
	if _, systemOffset := hitTime.Local().Zone(); hasOffset && int32(systemOffset) != offset {
		return Zone{Offset: offset}
	}
	return getSystemZone()
}

// getSystemZone returns the system zone by name, so that a warehouse has the same days
// on another host. The time package only calls it "Local".
func getSystemZone() Zone {
	name, isSet := os.LookupEnv("TZ")
	if !isSet {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, after, isPath := strings.Cut(name, "zoneinfo/"); isPath {
		name = after
	}
	name = strings.TrimPrefix(strings.TrimPrefix(name, ":"), "Etc/UTC")
	if _, offset := time.Now().Zone(); name == "" && offset == 0 {
		return Zone{Name: "UTC"}
	}
	if _, err := time.LoadLocation(name); err != nil {
		name = ""
	}
	return Zone{Name: cmp.Or(name, "Local")}
}

// Location returns the zone's rules, which are the fixed Offset if it has no Name.
func (z Zone) Location() (*time.Location, error) {
	if z.Name == "" {
		return newFixedLocation(int(z.Offset)), nil
	}
	return loadLocation(z.Name)
}

func (z Zone) String() string {
	if z.Name == "" {
		return newFixedLocation(int(z.Offset)).String() + " (the log's own clock)"
	}
	return z.Name
}

func loadLocation(name string) (*time.Location, error) {
	match := fixedOffsetPattern.FindStringSubmatch(name)
	if match == nil {
		return time.LoadLocation(name)
	}
	hours, _ := strconv.Atoi(match[1] + match[2])
	minutes, _ := strconv.Atoi(match[1] + cmp.Or(match[3], "0"))
	return newFixedLocation(hours*3600 + minutes*60), nil
}

func newFixedLocation(offset int) *time.Location {
	return time.FixedZone(time.Unix(0, 0).In(time.FixedZone("", offset)).Format("UTC-07:00"), offset)
}

// ReadClock returns the warehouse's zone and the current wall-clock time in it, represented
// in UTC. A zone with no Name uses the offset of the newest hit.
func (s *Snapshot) ReadClock() (Zone, time.Time, error) { return s.ReadClockAt(time.Now()) }

// ReadClockAt is ReadClock at the instant now.
func (s *Snapshot) ReadClockAt(now time.Time) (zone Zone, wallClock time.Time, err error) {
	if s.Zone != nil {
		zone = *s.Zone
	} else {
		zone = getSystemZone()
	}
	if s.Lines.NewestMillis > 0 {
		zone.Offset = s.Lines.NewestOffset
	}
	location, err := zone.Location()
	if err != nil {
		return zone, now, err
	}
	_, offset := now.In(location).Zone()
	return zone, now.UTC().Add(time.Duration(offset) * time.Second), nil
}

// ErrZoneMismatch is the error of ValidateZone.
var ErrZoneMismatch = errors.New("the stored days are in another zone")

// ValidateZone fails if requested is not nil, and differs from the zone of the stored hits.
func (s *Snapshot) ValidateZone(requested *Zone) error {
	if requested == nil || s.Zone == nil || *requested == *s.Zone {
		return nil
	}
	return fmt.Errorf("%w, %s: leave out --tz, or change them with weir rebuild --tz %s", ErrZoneMismatch, s.Zone, requested)
}
