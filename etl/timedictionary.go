package etl

import (
	"slices"
	"time"

	"weir/etl/logformat"
	"weir/etl/warehouse"
)

// The logged_offset values of a time that has no offset. Both exceed any real offset.
const (
	absoluteTimeOffset = 1 << 20 // an absolute time, such as $msec
	wallClockOffset    = 2 << 20 // a wall-clock time, interpreted in the warehouse's zone
)

// timeDictionary assigns an ID to each logged minute, and stores its day, hour and minute in
// the warehouse's zone.
type timeDictionary struct {
	zone     warehouse.Zone
	location *time.Location

	ids     map[minuteKey]int32
	lastKey minuteKey
	lastID  int32

	day, hour, minute, offset []int32 // by minute ID; day and offset are indexes into days and offsets
	localOffset               []int32
	days, offsets             []int64
	dayIDs                    map[int64]int32
}

// minuteKey is a minute since 1970 and the UTC offset with which it was logged.
type minuteKey struct {
	minute int64
	offset int32
}

// resolveTime returns the time of rec in Unix milliseconds, and the ID of its minute.
func (d *timeDictionary) resolveTime(rec *logformat.Record) (millis int64, id int32) {
	millis = rec.Time
	key := minuteKey{offset: rec.Offset}
	if rec.WallClock {
		t := time.UnixMilli(millis).UTC()
		millis = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), d.location).UnixMilli()
		key.offset = wallClockOffset
	} else if !rec.HasOffset {
		key.offset = absoluteTimeOffset
	}
	key.minute = millis / 60_000
	if millis%60_000 < 0 {
		key.minute--
	}
	if key != d.lastKey || len(d.ids) == 0 {
		id, ok := d.ids[key]
		if !ok {
			id = d.addMinute(key)
		}
		d.lastKey, d.lastID = key, id
	}
	return millis, d.lastID
}

func (d *timeDictionary) addMinute(key minuteKey) int32 {
	instant := time.Unix(key.minute*60, 0)
	offset := int(key.offset)
	if d.zone.Name != "" || key.offset >= absoluteTimeOffset {
		_, offset = instant.In(d.location).Zone()
	}
	local := instant.UTC().Add(time.Duration(offset) * time.Second)

	day := int64(warehouse.TruncateToDay(local))
	if _, ok := d.dayIDs[day]; !ok {
		d.dayIDs[day] = int32(len(d.days))
		d.days = append(d.days, day)
	}
	if !slices.Contains(d.offsets, int64(key.offset)) {
		d.offsets = append(d.offsets, int64(key.offset))
	}
	d.day = append(d.day, d.dayIDs[day])
	d.hour = append(d.hour, int32(local.Hour()))
	d.minute = append(d.minute, int32(local.Minute()))
	d.offset = append(d.offset, int32(slices.Index(d.offsets, int64(key.offset))))
	d.localOffset = append(d.localOffset, int32(offset))
	d.ids[key] = int32(len(d.ids))
	return d.ids[key]
}
