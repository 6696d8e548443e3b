package main

import (
	"encoding/json"
	"math"
	"slices"
)

type (
	point    [2]float64
	polyline []point
	polygon  []polyline // the outer ring, then its holes
)

// topology is a TopoJSON file: geometries that consist of shared, delta-encoded arcs.
type topology struct {
	Transform struct{ Scale, Translate point }
	Arcs      []polyline
	Objects   map[string]struct{ Geometries []geometry }
}

type geometry struct {
	Type       string
	Arcs       json.RawMessage
	Properties struct{ Name, A3 string }
}

// parseTopology parses file, decodes its arcs to degrees and simplifies them. Adjacent geometries
// share arcs, so simplification leaves no gaps between their borders.
func parseTopology(file []byte, tolerance float64) (*topology, error) {
	var t topology
	if err := json.Unmarshal(file, &t); err != nil {
		return nil, err
	}
	for arcIndex, arc := range t.Arcs {
		var position point
		for i, delta := range arc {
			for axis := range position {
				position[axis] += delta[axis]
				arc[i][axis] = position[axis]*t.Transform.Scale[axis] + t.Transform.Translate[axis]
			}
		}
		t.Arcs[arcIndex] = simplifyLine(unwrapLongitudes(arc), tolerance)
	}
	return &t, nil
}

func (t *topology) buildPolygons(g geometry) ([]polygon, error) {
	arcs := g.Arcs
	if g.Type == "Polygon" {
		arcs = slices.Concat([]byte("["), arcs, []byte("]"))
	}
	var indexes [][][]int
	if err := json.Unmarshal(arcs, &indexes); err != nil {
		return nil, err
	}
	polygons := make([]polygon, len(indexes))
	for i, rings := range indexes {
		for _, ring := range rings {
			polygons[i] = append(polygons[i], t.buildRing(ring))
		}
	}
	return polygons, nil
}

// buildRing concatenates the arcs at arcIndexes. A negative index selects arc ^index, reversed.
func (t *topology) buildRing(arcIndexes []int) polyline {
	var ring polyline
	for _, index := range arcIndexes {
		arc := slices.Clone(t.Arcs[max(index, ^index)])
		if index < 0 {
			slices.Reverse(arc)
		}
		ring = append(ring, arc...)
	}
	return unwrapLongitudes(ring)
}

// unwrapLongitudes adds multiples of 360° to the longitudes of line, in place, so that a line that
// crosses the antimeridian is continuous.
func unwrapLongitudes(line polyline) polyline {
	for i := 1; i < len(line); i++ {
		line[i][0] -= 360 * math.Round((line[i][0]-line[i-1][0])/360)
	}
	return line
}

// simplifyLine applies the Douglas-Peucker algorithm to line.
func simplifyLine(line polyline, tolerance float64) polyline {
	first, last := line[0], line[len(line)-1]
	farthestIndex, maxDistance := 0, tolerance
	for i, p := range line {
		if d := computeSegmentDistance(p, first, last); d > maxDistance {
			farthestIndex, maxDistance = i, d
		}
	}
	if farthestIndex == 0 {
		return polyline{first, last}
	}
	return append(simplifyLine(line[:farthestIndex+1], tolerance), simplifyLine(line[farthestIndex:], tolerance)[1:]...)
}

func computeSegmentDistance(p, a, b point) float64 {
	dx, dy, fraction := b[0]-a[0], b[1]-a[1], 0.0
	if a != b {
		fraction = min(1, max(0, ((p[0]-a[0])*dx+(p[1]-a[1])*dy)/(dx*dx+dy*dy)))
	}
	return math.Hypot(p[0]-a[0]-fraction*dx, p[1]-a[1]-fraction*dy)
}

func (l polyline) computeArea() float64 {
	sum := 0.0
	for i := 1; i < len(l); i++ {
		sum += l[i-1][0]*l[i][1] - l[i][0]*l[i-1][1]
	}
	return math.Abs(sum / 2)
}

// computeCenter returns the center of the bounding box of l.
func (l polyline) computeCenter() point {
	low, high := l[0], l[0]
	for _, p := range l {
		low, high = point{min(low[0], p[0]), min(low[1], p[1])}, point{max(high[0], p[0]), max(high[1], p[1])}
	}
	return point{(low[0] + high[0]) / 2, (low[1] + high[1]) / 2}
}
