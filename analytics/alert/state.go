package alert

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"weir/etl/warehouse"
)

const stateMetadataKey = "webhook"

// state is stored as one metadata value in the warehouse, so an alert's transition and
// its event are committed atomically, by only one of several competing processes.
type state struct {
	LastDigestDate string `json:"digested,omitempty"`
	// These are set while their alert is firing.
	ErrorsSince time.Time `json:"errors_since,omitzero"`
	SilentSince time.Time `json:"silent_since,omitzero"`
	// SilentAfterMillis is the timestamp of the newest stored hit when the silence alert fired.
	SilentAfterMillis int64 `json:"silent_after,omitempty"`

	Queue []Event `json:"queue,omitempty"`
	// Until LeaseExpiry, one process has the exclusive right to post Queue[0].
	LeaseExpiry time.Time `json:"claimed_until,omitzero"`
}

// transaction is a mutable copy of the state, with the snapshot that it was read from.
type transaction struct {
	*state
	snapshot *warehouse.Snapshot
	now      time.Time // in the warehouse's zone
}

func (n *Notifier) beginTransaction() (tx transaction, err error) {
	tx.snapshot, err = n.config.Warehouse.Snapshot()
	if err != nil {
		return tx, err
	}
	zone, _, err := tx.snapshot.ReadClock()
	if err != nil {
		return tx, err
	}
	location, err := zone.Location()
	if err != nil {
		return tx, err
	}
	tx.state, tx.now = new(state), n.config.Now().In(location)
	if stateJSON := tx.snapshot.Metadata[stateMetadataKey]; stateJSON != "" {
		if err := json.Unmarshal([]byte(stateJSON), tx.state); err != nil {
			return tx, fmt.Errorf("decoding the webhook state in the warehouse: %w", err)
		}
	}
	return tx, nil
}

// updateState calls change, and commits the modified state if it returns true. After a
// conflict with another writer it calls change again on the new state.
func (n *Notifier) updateState(change func(transaction) (bool, error)) error {
	for {
		tx, err := n.beginTransaction()
		if err != nil {
			return err
		}
		if changed, err := change(tx); err != nil || !changed {
			return err
		}
		stateJSON, err := json.Marshal(tx.state)
		if err != nil {
			return err
		}
		err = n.config.Warehouse.Commit(warehouse.Change{
			Metadata: map[string]string{stateMetadataKey: string(stateJSON)}, ExpectedMetadata: map[string]string{stateMetadataKey: tx.snapshot.Metadata[stateMetadataKey]},
		})
		if !errors.Is(err, warehouse.ErrConflict) {
			return err
		}
	}
}
