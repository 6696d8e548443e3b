package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"strings"
	"syscall"

	"weir/internal/durable"
	"weir/internal/storage"
)

// A rename replaces an existing file, and after a crash a file name does not identify
// its creator. A sink therefore reserves file numbers before it uses them: it creates
// the empty directory reservationsDir/OWNER.FIRST.LAST and then lists the other
// reservations. If two overlap, at least one sink sees the other's and retries with
// higher numbers. Once the journal has numbers whose names were unused, any file with
// such a name belongs to this sink.
const (
	reservationsDir        = ".weir-claims"
	maxReservationAttempts = 30
)

// reserveNumbers assigns an unused number to each file of the batch, and commits them.
func (u *uploadBatch) reserveNumbers() error {
	var minNumber int64
	for attempt := range maxReservationAttempts {
		assignments := u.proposeNumbers(minNumber)
		conflictingNumber, err := u.tryReserveNumbers(assignments)
		if err != nil {
			return err
		}
		if conflictingNumber == 0 {
			return u.commitRecord(journalRecord{Files: assignments})
		}
		if err := u.releaseReservations(); err != nil {
			return err
		}
		minNumber = conflictingNumber + 1 + rand.Int64N(int64(len(assignments))<<min(attempt, 16))
	}
	return fmt.Errorf("other agents repeatedly reserved the same file names in %s: give each its own hdfs.filePrefix", u.dir.URL(u.dir.path))
}

// proposeNumbers returns an ID and a number of at least minNumber for each file. As in
// Flume, the numbers follow the files' opening times and increase strictly.
func (u *uploadBatch) proposeNumbers(minNumber int64) (assignments []*outputFile) {
	u.sink.mu.Lock()
	defer u.sink.mu.Unlock()
	j := u.sink.journal
	for _, f := range u.files {
		j.lastNumber = max(j.lastNumber+1, f.OpenedMillis+1, minNumber)
		assignments = append(assignments, &outputFile{ID: f.ID, Number: j.lastNumber})
	}
	return assignments
}

// tryReserveNumbers creates a reservation for assignments. It returns 0 on success, and
// otherwise the last number of a range that conflicts with another writer.
func (u *uploadBatch) tryReserveNumbers(assignments []*outputFile) (conflictingNumber int64, err error) {
	first, last := assignments[0].Number, assignments[len(assignments)-1].Number
	if err := u.dir.MkdirAll(path.Join(u.dir.path, reservationsDir, fmt.Sprintf("%s.%d.%d", u.ownerID, first, last))); err != nil {
		return 0, err
	}
	reservations, err := u.dir.ReadDir(path.Join(u.dir.path, reservationsDir))
	if err != nil {
		return 0, err
	}
	for _, reservation := range reservations {
		var reservedFirst, reservedLast int64
		ownerID, numbers, _ := strings.Cut(reservation.Name(), ".")
		_, err := fmt.Sscanf(numbers, "%d.%d", &reservedFirst, &reservedLast)
		if err == nil && ownerID != u.ownerID && reservedFirst <= last && first <= reservedLast {
			return reservedLast, nil
		}
	}
	for i, f := range u.files {
		finalPath, inUsePath := u.targets[f.TargetIndex].buildPaths(u.dir.path, f.Prefix, assignments[i].Number)
		// In this order, a concurrent rename by a Flume agent cannot hide its file.
		for _, filePath := range []string{inUsePath, finalPath} {
			_, err := u.dir.Stat(filePath)
			if err == nil {
				return last, nil
			}
			if !errors.Is(err, fs.ErrNotExist) {
				return 0, err
			}
		}
	}
	return 0, nil
}

// releaseReservations deletes this sink's reservations, including those left by a crash.
func (u *uploadBatch) releaseReservations() error {
	dir := path.Join(u.dir.path, reservationsDir)
	reservations, err := u.dir.ReadDir(dir)
	for _, reservation := range reservations {
		if strings.HasPrefix(reservation.Name(), u.ownerID+".") {
			removeErr := u.dir.RemoveAll(path.Join(dir, reservation.Name()))
			err = errors.Join(err, removeErr)
		}
	}
	if err == nil {
		err = u.dir.Remove(dir)
	}
	switch {
	case errors.Is(err, syscall.ENOTEMPTY) || errors.Is(err, fs.ErrPermission): // another sink will remove dir
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if _, isLocal := u.dir.FS.(storage.Local); isLocal {
		return durable.Sync(u.dir.path) // otherwise a power failure could restore a reservation
	}
	return nil
}
