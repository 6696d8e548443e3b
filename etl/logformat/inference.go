package logformat

import (
	"bytes"
	"slices"
)

// inferenceState is what a Parser remembers about the lines of unknown format that it has parsed.
type inferenceState struct {
	// current is the format of the last text line, and isWrapped is set if that had a wrapper.
	current   *inferredFormat
	isWrapped bool
	// outliers are the last consecutive lines that conformed to no format, the newest first.
	outliers [][]byte

	// The fields below limit the work in one batch.
	inferenceCount int
	// refreshedSkeletons has the skeletons of the formats that were inferred from this batch, and
	// rejectedShapes the skeletons and shapes of rows that have no format.
	refreshedSkeletons, rejectedShapes map[string]bool
}

const (
	maxOutliers = 4
	// An inference samples maxSampleLines, or minSampleLines after maxFullInferences in one batch.
	maxSampleLines, minSampleLines = 512, 16
	maxFullInferences              = 16
	// After maxRefinements in one batch, a line that matches a format never changes it.
	maxRefinements  = 64
	maxCachedShapes = 1024
)

func (s *inferenceState) startBatch() {
	s.current, s.inferenceCount = nil, 0
	clear(s.refreshedSkeletons)
	clear(s.rejectedShapes)
}

// acceptLine records that a line conformed to s.current, and returns the error for outcome.
func (s *inferenceState) acceptLine(outcome matchOutcome) error {
	s.outliers = s.outliers[:0]
	return outcome.toError()
}

// addToCache adds key to the set *cache, whose size it bounds.
func addToCache(cache *map[string]bool, key string) {
	if *cache == nil || len(*cache) == maxCachedShapes {
		*cache = map[string]bool{}
	}
	(*cache)[key] = true
}

// parseText parses line, which has no wrapper and is no JSON, with a known format or a new one.
func (p *Parser) parseText(line []byte) error {
	state := &p.inference
	if state.current != nil && state.isWrapped {
		if outcome := p.parseConforming(state.current, line); outcome != noMatch {
			return state.acceptLine(outcome)
		}
	}
	f := p.findConformingFormat(line)
	if f != nil {
		state.outliers = state.outliers[:0]
	}
	if f == nil || f.isProvisional() && !state.refreshedSkeletons[f.skeleton] {
		f = p.selectFormat(line, f)
	}
	if f != nil {
		outcome := p.parseConforming(f, line)
		if outcome == noMatch {
			state.outliers = slices.Insert(state.outliers[:min(len(state.outliers), maxOutliers-1)], 0, bytes.Clone(line))
			outcome = p.parseAtypical(f, line)
		}
		if outcome != noMatch {
			state.current = f
			f.markUsed()
			return outcome.toError()
		}
	}
	return p.parseDamaged(line)
}

// findConformingFormat returns the newest format of the log to which line conforms, else the
// format of the front end that wrote line, or nil.
func (p *Parser) findConformingFormat(line []byte) *inferredFormat {
	for _, f := range p.formatSet.listFormats() {
		if p.parseConforming(f, line) != noMatch {
			return f
		}
	}
	for _, frontEnd := range getFrontEndFormats() {
		if p.parseConforming(frontEnd, line) != noMatch {
			f := &inferredFormat{Format: frontEnd.Format, layout: frontEnd.layout, description: frontEnd.description}
			p.formatSet.add(f, nil)
			return f
		}
	}
	return nil
}

// selectFormat returns the format of line according to the lines around it, or nil. known is the
// provisional format to which line conforms, or nil.
func (p *Parser) selectFormat(line []byte, known *inferredFormat) *inferredFormat {
	state, anchor := &p.inference, newRow(line)
	if known == nil {
		known = p.findMatchingFormat(line)
		if known != nil && (anchor == nil || known.skeleton == "" || state.inferenceCount >= maxRefinements || p.isOutlier(known, anchor)) {
			return known
		}
	} else {
		addToCache(&state.refreshedSkeletons, known.skeleton)
	}
	var shapeKey string
	if anchor != nil {
		shapeKey = anchor.skeleton + string(anchor.getShape())
	}
	if state.rejectedShapes[shapeKey] || anchor == nil && len(p.formatSet.listFormats()) > 0 {
		return known
	}
	rows := p.collectSample(anchor, known)
	var group sample
	if anchor != nil {
		group = rows.selectSimilar(anchor)
	}
	// A client's text can give its line other columns, but cannot do so for the lines around it.
	if dominant := rows.findDominantGroup(group); dominant != nil {
		f := p.findConformingFormat(dominant[0].text)
		if f == nil {
			f = p.learnFormat(dominant, rows)
		}
		if f != nil && p.parseAtypical(f, line) != noMatch {
			return f
		}
	}
	if f := p.learnFormat(group, rows); f != nil {
		return f
	}
	addToCache(&state.rejectedShapes, shapeKey)
	return known
}

// findMatchingFormat returns a format that line matches although it does not conform, or nil.
func (p *Parser) findMatchingFormat(line []byte) *inferredFormat {
	if f := p.inference.current; f != nil && p.parseAtypical(f, line) != noMatch {
		return f
	}
	for _, f := range p.formatSet.listFormats() {
		if p.parseAtypical(f, line) != noMatch {
			return f
		}
	}
	return nil
}

// isOutlier reports whether the next lines conform to f where anchor does not. It is a fast
// substitute for an inference, in which those lines would outweigh anchor.
func (p *Parser) isOutlier(f *inferredFormat, anchor *row) bool {
	const maxLines, minConformingCount = 32, 2
	m := &p.matcher
	var failedCheck *columnCheck
	if anchor.skeleton == f.skeleton {
		if !m.match(f.layout, anchor.text, 0) {
			return false
		}
		failedCheck = findFailedCheck(f.checks, m, anchor.text)
	}
	conformingCount := 0
	for line := range p.lookahead.iterateText(maxLines) {
		if !m.match(f.layout, line, 0) || findFailedCheck(f.checks, m, line) != nil {
			return false
		}
		if failedCheck != nil {
			if value := m.cursors[failedCheck.stepIndex].span; isUnset(line[value.start:value.end]) {
				continue
			}
		}
		if conformingCount++; conformingCount == minConformingCount {
			return true
		}
	}
	return false
}

// collectSample returns anchor, unless it is nil, the rows that follow it, and earlier rows: the
// outliers, and the histories of known and of the formats with the skeleton of anchor.
func (p *Parser) collectSample(anchor *row, known *inferredFormat) (rows sample) {
	state := &p.inference
	seen := map[string]bool{}
	addLine := func(line []byte) {
		if !seen[string(line)] {
			seen[string(line)] = true
			if r := newRow(line); r != nil {
				rows = append(rows, r)
			}
		}
	}
	if anchor != nil {
		rows, seen[string(anchor.text)] = append(rows, anchor), true
	}
	state.inferenceCount++
	lineCount := maxSampleLines
	if state.inferenceCount > maxFullInferences {
		lineCount = minSampleLines
	}
	for line := range p.lookahead.iterateText(lineCount) {
		addLine(line)
	}
	for _, line := range state.outliers {
		addLine(line)
	}
	for _, f := range p.formatSet.listFormats() {
		if f == known || anchor != nil && f.skeleton == anchor.skeleton {
			for _, line := range f.history {
				addLine(line)
			}
		}
	}
	return rows
}

// learnFormat infers the format of group, which is part of rows, and adds it to the log's formats.
// It returns nil if group has no access-log lines.
func (p *Parser) learnFormat(group, rows sample) *inferredFormat {
	f := inferFormat(group, p.wrapperTime == nil)
	if f == nil || p.parseAtypical(f, group[0].text) == noMatch {
		return nil
	}
	// Summaries among other lines would count requests twice.
	isComplete := func(other *inferredFormat) bool { return !other.isSummary && other.skeleton != f.skeleton }
	if f.isSummary && (len(group)*10 < len(rows)*9 || slices.ContainsFunc(p.formatSet.listFormats(), isComplete)) {
		return nil
	}
	addToCache(&p.inference.refreshedSkeletons, f.skeleton)
	isNonconforming := func(line []byte) bool { return p.parseConforming(f, line) == noMatch }
	for _, old := range p.formatSet.listFormats() {
		// An outlier that leaves the template unchanged must not count as evidence later.
		if old.description.Template == f.description.Template && isNonconforming(group[0].text) && !old.isProvisional() {
			return old
		}
	}
	p.formatSet.add(f, func(old *inferredFormat) bool {
		return old.skeleton == f.skeleton && countFunc(old.history, isNonconforming)*2 <= len(old.history)
	})
	return f
}

func countFunc[T any](items []T, predicate func(T) bool) (count int) {
	for _, item := range items {
		count += scoreIf(predicate(item), 1)
	}
	return count
}
