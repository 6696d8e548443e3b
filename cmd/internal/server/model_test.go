package server_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// The test applies random actions of nginx, logrotate and an operator to a log while the
// server collects it. MODEL_SEEDS sets the number of random sequences.
func TestServerStoresEachLineOnceUnderRandomRotation(t *testing.T) {
	seedCount, err := strconv.Atoi(os.Getenv("MODEL_SEEDS"))
	if err != nil {
		seedCount = 8
	}
	runSubtests(t, seedCount, func(seed int) string { return fmt.Sprint("seed ", seed) }, func(t *testing.T, seed int) {
		m := &model{webHost: newWebHost(t), random: rand.New(rand.NewPCG(uint64(seed), 0))}
		m.openNewLog()
		m.server = m.startServer()
		for range 50 {
			m.runRandomStep()
			time.Sleep(time.Duration(m.random.IntN(3)) * 40 * time.Millisecond) // to vary the timing relative to the server's polls
		}
		m.writeLines()
		must.Succeed(m.t, m.writer.Close())
		must.Succeed(m.t, m.server.stop())
		m.expectAfterCollecting(m.expected)
	})
}

// model simulates a log's writer and rotator, and records which requests were logged.
type model struct {
	webHost
	random *rand.Rand
	server *runningServer

	writer        *os.File
	lineRemainder string   // of a partially written line
	rotatedPaths  []string // newest first
	lastRequest   int
	expected      []int
}

func (m *model) runRandomStep() {
	steps := []struct {
		name   string
		weight int
		run    func()
	}{
		{"append", 8, m.writeLines},
		{"partial line", 3, m.writePartialLine},
		{"rename", 3, m.renameLog},
		{"spool", 2, m.moveToSpool},
		{"copy and truncate", 2, m.copyTruncate},
		{"truncate", 1, m.truncateStoredLog},
		{"gzip", 3, m.compressGeneration},
		{"delete", 1, m.deleteOldestGeneration},
		{"import", 1, m.importAll},
		{"restart", 2, m.restartServer},
	}
	for {
		step := steps[m.random.IntN(len(steps))]
		if m.random.IntN(8) < step.weight {
			m.t.Log(step.name, "after request", m.lastRequest)
			step.run()
			return
		}
	}
}

// openNewLog starts a new log. Half of all logs get the same first line.
func (m *model) openNewLog() {
	var err error
	m.writer, err = os.OpenFile(m.logPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must.Succeed(m.t, err)
	if m.random.IntN(2) == 0 {
		m.writeText(formatRequests(futureDay, 0))
		m.expected = append(m.expected, 0)
		m.writeLines()
	}
}

func (m *model) writeText(text string) {
	_, err := m.writer.WriteString(text)
	must.Succeed(m.t, err)
}

func (m *model) formatNextLine() string {
	m.lastRequest++
	return formatRequests(futureDay, m.lastRequest)
}

func (m *model) writeLines() {
	text, first := m.lineRemainder, m.lastRequest+1
	if m.lineRemainder != "" {
		first = m.lastRequest
	}
	for range 1 + m.random.IntN(1<<m.random.IntN(10)) {
		text += m.formatNextLine()
	}
	m.writeText(text)
	m.lineRemainder, m.expected = "", append(m.expected, listRange(first, m.lastRequest)...)
}

func (m *model) writePartialLine() {
	m.writeLines()
	line := m.formatNextLine()
	splitOffset := 1 + m.random.IntN(len(line)-1)
	m.writeText(line[:splitOffset])
	m.lineRemainder = line[splitOffset:]
}

// moveLog renames the log. The writer may continue briefly, as nginx's workers do.
func (m *model) moveLog(newPath string) {
	must.Succeed(m.t, os.Rename(m.logPath(), newPath))
	if m.lineRemainder != "" || m.random.IntN(2) == 0 {
		time.Sleep(time.Duration(m.random.IntN(300)) * time.Millisecond)
		m.writeLines()
	}
	must.Succeed(m.t, m.writer.Close())
	m.openNewLog()
}

// shiftGenerations renumbers the generations, and returns the name that is then free.
func (m *model) shiftGenerations() string {
	for i, path := range slices.Backward(m.rotatedPaths) {
		m.rotatedPaths[i] = fmt.Sprintf("%s.%d", m.logPath(), i+2)
		if strings.HasSuffix(path, ".gz") {
			m.rotatedPaths[i] += ".gz"
		}
		if path != m.rotatedPaths[i] {
			must.Succeed(m.t, os.Rename(path, m.rotatedPaths[i]))
		}
	}
	m.rotatedPaths = slices.Insert(m.rotatedPaths, 0, m.logPath()+".1")
	return m.rotatedPaths[0]
}

func (m *model) renameLog() { m.moveLog(m.shiftGenerations()) }

func (m *model) moveToSpool() {
	m.moveLog(m.joinPath(fmt.Sprintf("spool/access.log.%d", m.random.Int())))
}

func (m *model) copyTruncate() {
	m.writeLines()
	content, err := os.ReadFile(m.logPath())
	must.Succeed(m.t, err)
	must.Succeed(m.t, os.WriteFile(m.shiftGenerations(), content, 0o644))
	m.truncateAndReopen()
}

// truncateStoredLog destroys lines, like deleteOldestGeneration, so it waits until they are stored.
func (m *model) truncateStoredLog() {
	m.writeLines()
	must.Succeed(m.t, m.server.waitUntilStored(m.expected))
	m.truncateAndReopen()
}

func (m *model) truncateAndReopen() {
	must.Succeed(m.t, m.writer.Truncate(0))
	must.Succeed(m.t, m.writer.Close())
	m.openNewLog()
}

func (m *model) deleteOldestGeneration() {
	if oldest := len(m.rotatedPaths) - 1; oldest >= 0 {
		must.Succeed(m.t, m.server.waitUntilStored(m.expected))
		must.Succeed(m.t, os.Remove(m.rotatedPaths[oldest]))
		m.rotatedPaths = m.rotatedPaths[:oldest]
	}
}

// compressGeneration writes a gzip file in two steps, so that the server may find it incomplete.
func (m *model) compressGeneration() {
	i := slices.IndexFunc(m.rotatedPaths, func(path string) bool { return !strings.HasSuffix(path, ".gz") })
	if i < 0 {
		return
	}
	plainPath := m.rotatedPaths[i]
	content, err := os.ReadFile(plainPath)
	must.Succeed(m.t, err)
	archive := compressGzip(content)
	splitOffset := m.random.IntN(len(archive))
	m.rotatedPaths[i] += ".gz"
	m.appendToFile(m.rotatedPaths[i], string(archive[:splitOffset]))
	time.Sleep(time.Duration(m.random.IntN(300)) * time.Millisecond)
	m.appendToFile(m.rotatedPaths[i], string(archive[splitOffset:]))
	must.Succeed(m.t, os.Remove(plainPath))
}

func (m *model) importAll() {
	m.writeLines()
	must.Succeed(m.t, m.importFiles(m.joinPath("logs")))
}

func (m *model) restartServer() {
	must.Succeed(m.t, m.server.stop())
	for range m.random.IntN(4) {
		[]func(){m.writeLines, m.renameLog, m.copyTruncate, m.compressGeneration}[m.random.IntN(4)]()
	}
	m.server = m.startServer()
}
