// Package progress shows the progress of a slow command on a terminal.
package progress

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"weir/analytics/export"
)

// displayDelay is how long an operation must run before its bar appears.
const displayDelay = 300 * time.Millisecond

// Progress shows a bar on standard error, if that is a terminal and the operation is slow.
type Progress struct {
	label       string
	countsBytes bool
	displayTime time.Time // zero if the bar is never shown
	bar         *progressbar.ProgressBar
}

// New starts tracking an operation. Its unit is bytes if countsBytes is set, and otherwise items.
func New(label string, countsBytes bool) *Progress {
	p := &Progress{label: label, countsBytes: countsBytes}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		p.displayTime = time.Now().Add(displayDelay)
	}
	return p
}

// Set updates the bar to completed units of total, which is 0 if it is unknown.
func (p *Progress) Set(completed, total int64) {
	if p.displayTime.IsZero() || time.Now().Before(p.displayTime) {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(cmp.Or(total, -1), progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetDescription(p.label), progressbar.OptionShowBytes(p.countsBytes),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(completed) // a failure to draw must not stop the operation
}

// PrintMessage clears the bar, and prints a line to standard error.
func (p *Progress) PrintMessage(format string, args ...any) {
	p.Clear()
	fmt.Fprintln(os.Stderr, "weir: "+export.EscapeControls(fmt.Sprintf(format, args...)))
}

// Clear removes the bar from the terminal until the next Set.
func (p *Progress) Clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
