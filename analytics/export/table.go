package export

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"

	"weir/analytics"
)

// maxCellRunes keeps one long path from pushing the numeric columns off the screen.
const maxCellRunes = 60

// formattedNumber is a number as text, which is right-aligned like other numbers.
type formattedNumber string

// WriteTable writes t in aligned columns, without abbreviating its values.
func WriteTable(out io.Writer, t *analytics.Table) error {
	w := bufio.NewWriter(out)
	writeTable(w, t, false)
	return w.Flush()
}

// writeTable writes t in aligned columns. With humanReadable it formats numbers with
// separators or units, and truncates text to maxCellRunes.
func writeTable(w io.Writer, t *analytics.Table, humanReadable bool) {
	lines := [][]string{slices.Clone(t.Columns)}
	isRightAligned := make([]bool, len(t.Columns))
	for _, row := range t.Rows {
		cells := make([]string, len(row))
		for i, value := range row {
			_, isText := value.(string)
			isRightAligned[i] = isRightAligned[i] || !isText && value != nil
			if humanReadable {
				cells[i] = formatReadableCell(t.Columns[i], value)
			} else {
				cells[i] = formatExactCell(value)
			}
		}
		lines = append(lines, cells)
	}
	widths := make([]int, len(t.Columns))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	for _, cells := range lines {
		for i, cell := range cells {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if isRightAligned[i] {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		fmt.Fprintln(w, strings.TrimRight("  "+strings.Join(cells, "  "), " "))
	}
}

func formatExactCell(value any) string {
	if value == nil {
		return "-"
	}
	return EscapeControls(fmt.Sprint(value))
}

func formatReadableCell(column string, value any) string {
	switch v := value.(type) {
	case int64:
		if column == "bytes" {
			return humanize.Bytes(uint64(v))
		}
		return humanize.Comma(v)
	case string:
		// A bot_reason is not log text: its length is bounded, and a filter needs all of it.
		if runes := []rune(v); len(runes) > maxCellRunes && column != "bot_reason" {
			return EscapeControls(string(runes[:maxCellRunes-1])) + "…"
		} else if v == "" && column != "" {
			return "-"
		}
	}
	return formatExactCell(value)
}

// EscapeControls returns text as a quoted Go string if it has unprintable characters or
// invalid UTF-8, which a terminal could interpret. Otherwise it returns text unchanged.
func EscapeControls(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return text
	}
	return strconv.Quote(text)
}
