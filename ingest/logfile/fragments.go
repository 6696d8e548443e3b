package logfile

import (
	"bytes"
	"slices"
)

// A container runtime writes each line of a container's output as one or more records:
//
//	2025-03-10T12:00:00.5Z stdout P a fragment                  CRI; the last has the flag F
//	{"log":"a fragment","stream":"stdout","time":"..."}         Docker; the last ends in \n
//
// The Reader joins them, since a later component may receive them in different batches.

// dockerFragmentBytes is the length at which Docker splits a line. A shorter record without \n is
// the last output of a container, or a whole line from a tool that imitates Docker's format.
const dockerFragmentBytes = 16 << 10

// containerRecord is one line of a container runtime's log.
type containerRecord struct {
	// line[payloadStart:payloadEnd] is the container's output, which Docker escapes.
	payloadStart, payloadEnd int
	flagIndex                int // of the CRI flag; 0 for Docker
	isStderr                 bool
	isPartial                bool
}

func parseContainerRecord(line []byte) (containerRecord, bool) {
	line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	if bytes.HasPrefix(line, []byte("{")) {
		return parseDockerRecord(line)
	}
	return parseCRIRecord(line)
}

func parseDockerRecord(line []byte) (record containerRecord, ok bool) {
	const prefix, streamKey = `{"log":"`, `","stream":"std`
	if !bytes.HasPrefix(line, []byte(prefix)) {
		return record, false
	}
	// The quotes of a payload are escaped, so it cannot contain streamKey.
	end := bytes.LastIndex(line, []byte(streamKey))
	if end < len(prefix) {
		return record, false
	}
	unterminated, endsInN := bytes.CutSuffix(line[:end], []byte("n"))
	backslashCount := len(unterminated) - len(bytes.TrimRight(unterminated, `\`))
	return containerRecord{
		payloadStart: len(prefix), payloadEnd: end,
		isStderr:  bytes.HasPrefix(line[end+len(streamKey):], []byte("err")),
		isPartial: end-len(prefix) >= dockerFragmentBytes && (!endsInN || backslashCount%2 == 0),
	}, true
}

func parseCRIRecord(line []byte) (record containerRecord, ok bool) {
	timestamp, rest, _ := bytes.Cut(line, []byte(" "))
	if len(timestamp) < len("2006-01-02T15:04:05Z") || timestamp[len("2006-01-02")] != 'T' {
		return record, false
	}
	stream, rest, _ := bytes.Cut(rest, []byte(" "))
	flag, payload, _ := bytes.Cut(rest, []byte(" "))
	record = containerRecord{
		payloadStart: len(line) - len(payload), payloadEnd: len(line), flagIndex: len(line) - len(rest),
		isStderr: string(stream) == "stderr", isPartial: string(rest[:min(len(rest), 2)]) == "P ",
	}
	return record, (record.isStderr || string(stream) == "stdout") && (record.isPartial || string(flag) == "F")
}

// isContainerLog reports whether the first or the last of the lines in data is a containerRecord.
// Other logs are spared a pass over their lines.
func isContainerLog(data []byte) bool {
	data = bytes.TrimRight(data, "\n")
	firstLine, _, _ := bytes.Cut(data, []byte("\n"))
	_, isFirstRecord := parseContainerRecord(firstLine)
	_, isLastRecord := parseContainerRecord(data[bytes.LastIndexByte(data, '\n')+1:])
	return isFirstRecord || isLastRecord
}

// scanFragments calls onSplitLine with the line indexes of the records of each complete split line
// in data. It returns the length of the longest prefix of data that does not end within one.
//
// Joining shifts the records between the fragments, so whether a line is joined must not depend on
// where data ends. A program may never continue a fragment on stderr, and that must not delay the
// hits on stdout: therefore the end of a line on stdout abandons the fragments on stderr.
func scanFragments(data []byte, onSplitLine func(indexes []int)) (joinableEnd int) {
	var stdoutIndexes, stderrIndexes []int // of the fragments so far
	index, offset := 0, 0
	for line := range bytes.Lines(data) {
		record, ok := parseContainerRecord(line)
		indexes := &stdoutIndexes
		if record.isStderr {
			indexes = &stderrIndexes
		}
		switch {
		case !ok:
			stdoutIndexes, stderrIndexes = nil, nil
		case record.isPartial:
			*indexes = append(*indexes, index)
		default:
			if len(*indexes) > 0 {
				onSplitLine(append(*indexes, index))
			}
			*indexes, stderrIndexes = nil, nil
		}
		index, offset = index+1, offset+len(line)
		if stdoutIndexes == nil && stderrIndexes == nil {
			joinableEnd = offset
		}
	}
	return joinableEnd
}

// findJoinableEnd returns the length of the longest prefix of the lines in data that does not end
// between the fragments of a line.
func findJoinableEnd(data []byte) int {
	if !isContainerLog(data) {
		return len(data)
	}
	return scanFragments(data, func([]int) {})
}

// joinFragments moves the payloads of each split line in data into its first record, and replaces
// the other records with blank lines. That preserves the length of data and its line numbers.
// Fragments whose last record is not in data are not changed.
func joinFragments(data []byte) {
	if !isContainerLog(data) {
		return
	}
	var lines [][]byte
	scanFragments(data, func(indexes []int) {
		if lines == nil {
			lines = slices.Collect(bytes.Lines(data))
		}
		mergeRecords(lines, indexes)
	})
	copy(data, slices.Concat(lines...))
}

// mergeRecords replaces the elements of lines at indexes, which are the records of one split line.
func mergeRecords(lines [][]byte, indexes []int) {
	firstLine := lines[indexes[0]]
	first, _ := parseContainerRecord(firstLine)
	joined := slices.Clone(firstLine[:first.payloadEnd])
	if first.flagIndex > 0 {
		joined[first.flagIndex] = 'F'
	}
	for _, i := range indexes[1:] {
		line := lines[i]
		record, _ := parseContainerRecord(line)
		payload := line[record.payloadStart:record.payloadEnd]
		joined = append(joined, payload...)
		lines[i] = bytes.Repeat([]byte(" "), len(line)-len(payload))
		if bytes.HasSuffix(line, []byte("\n")) {
			lines[i][len(lines[i])-1] = '\n'
		}
	}
	lines[indexes[0]] = append(joined, firstLine[first.payloadEnd:]...)
}
